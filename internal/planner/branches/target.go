package branches

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// DefaultTarget returns the branch that a worktree's own work lands on: the named
// one, else the configured one, else the repository's default branch.
func DefaultTarget(ctx context.Context, repo *git.Repo, named string) (string, error) {
	return findTarget(ctx, repo, named, func(ctx context.Context) (string, error) { return guard.DefaultBranch(ctx, repo) })
}

func findTarget(ctx context.Context, repo *git.Repo, named string, otherwise func(context.Context) (string, error)) (string, error) {
	config, err := plan.LoadConfig(store.Of(repo).Root)
	if err != nil {
		return "", err
	}
	target := refname.Short(cmp.Or(named, config.Target))
	if target == "" {
		if target, err = otherwise(ctx); err != nil {
			return "", err
		}
	}
	if target == "" {
		return "", errors.New("HEAD is detached or the default branch is unknown, so there is no branch to merge into: name one with --target")
	}
	if _, err = repo.Resolve(ctx, refname.Branch(target)); errors.Is(err, git.ErrNotFound) {
		return "", fmt.Errorf("there is no local branch %q to merge into: make it, or name another with --target", target)
	}
	return target, err
}

// ownBranch completes a request that names no branch with the one that is checked
// out. Its notes say what the person may expect to land, or to be built on, and is not.
func ownBranch(ctx context.Context, repo *git.Repo, req Request) (_ Request, notes []string, err error) {
	branch, err := repo.CurrentBranch(ctx)
	if err != nil {
		return req, nil, err
	}
	if branch == "" {
		return req, nil, errors.New("HEAD is detached, so there is no branch to submit: make one with `git switch -c NAME`, or name one")
	}
	if req.Target, err = DefaultTarget(ctx, repo, req.Target); err != nil {
		return req, nil, err
	}
	if branch == req.Target {
		return req, nil, fmt.Errorf("you are on %s, the branch to merge into: name the branches to merge, or run this in the worktree of one", branch)
	}
	req.Branches = []string{branch}
	clean, err := repo.IsClean(ctx, false)
	if err != nil {
		return req, nil, err
	}
	if !clean {
		notes = append(notes, fmt.Sprintf("%s has uncommitted files, which do not land: commit them, and run `orch merge` again", text.Path(repo.Top)))
	}
	all, err := repo.Branches(ctx)
	if err != nil {
		return req, nil, err
	}
	target := all[slices.IndexFunc(all, func(b git.Branch) bool { return b.Ref == refname.Branch(req.Target) })]
	if req.PullRequest { // that is based on the remote's target anyway
		return req, notes, nil
	}
	unpulled, err := repo.Commits(ctx, git.Walk{From: []string{target.Upstream}, Not: []string{target.Tip}, IgnoreMissing: true})
	if len(unpulled) > 0 {
		notes = append(notes, fmt.Sprintf("%s is %s behind its upstream, so the work is not checked against those: pull it first to include them",
			req.Target, text.Count(len(unpulled), "commit")))
	}
	return req, notes, err
}
