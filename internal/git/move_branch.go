package git

import (
	"context"

	"github.com/orch/orch/internal/git/refname"
)

// BranchMove returns the updates that point a branch at commit, and keep what
// only it held. A branch that is checked out stays where it is.
func (r *Repo) BranchMove(ctx context.Context, branch, commit string) ([]RefUpdate, error) {
	ref := refname.Branch(branch)
	if checkout, err := r.CheckedOutIn(ctx, ref); err != nil {
		return nil, err
	} else if checkout != "" {
		return nil, nil
	}
	old, err := r.Lookup(ctx, ref)
	if err != nil {
		return nil, err
	} else if old[0] == commit {
		return nil, nil
	}
	return r.WithRescue(ctx, RefUpdate{Ref: ref, New: commit, Old: old[0]})
}
