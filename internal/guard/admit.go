package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// Admit finds the scope under which a run is to merge a branch, and those of
// the earlier tips that the branch is stacked on, which answer for themselves.
//
// A run holds a branch to one scope. If this one holds work that breaks another
// in a way that the run would not see, the error is [ErrRefused].
func Admit(ctx context.Context, repo *git.Repo, req Request, earlier []string) (s Subject, beneath []string, err error) {
	g, err := open(ctx, repo)
	if err != nil {
		return s, nil, err
	}
	defer g.close()
	if s, err = g.resolve(ctx, req); err != nil {
		return s, nil, err
	}
	if beneath, err = g.heldBy(ctx, s.Inspect.Commit, earlier); err != nil {
		return s, nil, err
	}
	findings, err := g.trace(ctx, &s, req, beneath)
	if err != nil || len(findings) == 0 {
		return s, beneath, err
	}
	s.Inspect.Exclude = slices.Concat(s.Inspect.Exclude, beneath)
	own, err := g.gates.Inspect(ctx, s.Inspect)
	if findings = beyond(own.Violations, findings); err != nil || len(findings) == 0 {
		return s, beneath, err
	}
	var list strings.Builder
	for _, f := range findings {
		f.Subject = s.Branch
		list.WriteString(f.describe(text.Screen{}))
	}
	return s, nil, fmt.Errorf("%w to merge anything.\n%sMend or leave out %s, or give it a scope with --allow", ErrRefused, &list, text.Line(s.Branch))
}

// heldBy returns those of the commits that tip holds.
func (g *guard) heldBy(ctx context.Context, tip string, commits []string) ([]string, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	lacked, err := g.repo.Commits(ctx, git.Walk{From: commits, Not: []string{tip}})
	return slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return slices.Contains(lacked, id) }), err
}
