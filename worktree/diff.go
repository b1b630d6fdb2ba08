package worktree

import (
	"context"

	"github.com/orch/orch/internal/git"
)

// applyChanges returns index with the new side of each change.
func (s *slot) applyChanges(ctx context.Context, index *git.Index, changes []git.Change) (*git.Index, error) {
	var paths []string
	var entries []git.Entry
	for _, c := range changes {
		paths, entries = append(paths, c.New.Path), append(entries, c.New)
	}
	return s.edit(index, paths, func(part *git.Repo) error { return part.SetEntries(ctx, entries) })
}

func (s *slot) diffTrees(ctx context.Context, from, to string) ([]git.Change, error) {
	// Without an index to read, a diff costs what the difference does.
	return s.git().WithIndex(s.gitPath("no-index")).Diff(ctx, from, to)
}
