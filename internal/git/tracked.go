package git

import (
	"context"
	"errors"
)

// Tracked lists the files of HEAD's commit, from the repository's root. Before
// the first commit there are none.
func (r *Repo) Tracked(ctx context.Context) ([]string, error) {
	paths, err := r.Git("ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD^{tree}").Fields(ctx)
	if err != nil {
		if _, unborn := r.ResolveCommit(ctx, "HEAD"); errors.Is(unborn, ErrNotFound) {
			return nil, nil
		}
	}
	return paths, err
}
