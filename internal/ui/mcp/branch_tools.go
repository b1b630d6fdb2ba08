package mcp

import (
	"bytes"
	"context"
	"fmt"

	"github.com/orch/orch/internal/planner/branches"
)

type scopeInput struct {
	Allow  []string `json:"allow,omitempty" jsonschema:"patterns of the paths that may be written; default: the branch's entry under guard.branches"`
	Forbid []string `json:"forbid,omitempty" jsonschema:"patterns of the paths that may not be written"`
	Target string   `json:"target,omitempty" jsonschema:"the branch to merge into"`
}

type mergeInput struct {
	Branches []string `json:"branches,omitempty" jsonschema:"default: the branch that is checked out, into the default branch"`
	scopeInput
}

func (s *server) merge(ctx context.Context, in mergeInput) (output, error) {
	return s.start(ctx, order{Merge: &branches.Request{Branches: in.Branches, Target: in.Target, Allow: in.Allow, Forbid: in.Forbid}})
}

type checkInput struct {
	Branch string `json:"branch,omitempty" jsonschema:"default: the one that is checked out"`
	scopeInput
	Worktree bool `json:"worktree,omitempty" jsonschema:"check the uncommitted work too"`
}

func (s *server) check(ctx context.Context, in checkInput) (output, error) {
	args := []string{"check", "--json", "--base=" + in.Target, fmt.Sprint("--worktree=", in.Worktree)}
	for _, pattern := range in.Allow {
		args = append(args, "--allow="+pattern)
	}
	for _, pattern := range in.Forbid {
		args = append(args, "--forbid="+pattern)
	}
	out, err := s.orch(ctx, withOptional(args, in.Branch)...)
	if bytes.HasPrefix(out, []byte("{")) { // a violation is an answer, and no error
		return out, nil
	}
	return nil, err
}
