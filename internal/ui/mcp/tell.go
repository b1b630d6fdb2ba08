package mcp

import (
	"context"
	"errors"
)

type tellInput struct {
	whichRun
	Worker string `json:"worker,omitempty" jsonschema:"the worker's id; leave it out with all"`
	All    bool   `json:"all,omitempty" jsonschema:"tell every agent whose work has not landed"`
	Text   string `json:"text" jsonschema:"what to tell it"`
}

func (s *server) tell(ctx context.Context, in tellInput) (output, error) {
	switch {
	case in.All == (in.Worker != ""):
		return nil, errors.New("give either worker or all")
	case in.All:
		return s.orch(ctx, "tell", in.flag(), "--all", "--", in.Text)
	}
	return s.orch(ctx, "tell", in.flag(), "--", in.Worker, in.Text)
}
