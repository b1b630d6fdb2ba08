package mcp

import (
	"context"
	"errors"
	"strings"
)

type commentInput struct {
	whichRun
	Comments []string `json:"comments" jsonschema:"each is FILE:LINE: TEXT, where LINE may be a range such as 12-14, or FILE: TEXT"`
	Worker   string   `json:"worker,omitempty" jsonschema:"the worker that gets all of them; default: the one that wrote each file"`
}

func (s *server) comment(ctx context.Context, in commentInput) (output, error) {
	if len(in.Comments) == 0 {
		return nil, errors.New("there are no comments to send")
	}
	args := []string{"review", in.flag(), "--send-only"}
	for _, comment := range in.Comments {
		args = append(args, "--comment="+comment)
	}
	id, err := s.orch(ctx, withOptional(args, in.Worker)...)
	if err != nil {
		return nil, err
	}
	return s.start(ctx, order{Continue: strings.TrimSpace(string(id))})
}
