package worktree

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// MarkPassed says that the lease's commit passed its checks. The kept paths may
// then serve the checks of a commit that builds on it, if the lease is pristine
// and has no SaveRef, as it has when a worker ran.
func (w *Worktree) MarkPassed() {
	if w.pristine && w.slot.Save == "" {
		w.slot.Passed = w.slot.Commit
	}
}

// keptSuits reports whether the kept paths of an idle worktree were made from
// nothing that the commit to check lacks.
func (s *slot) keptSuits(ctx context.Context, opts LeaseOptions) bool {
	if s.Passed == "" || len(s.pool.opts.Keep) == 0 {
		return false
	}
	if s.Tree == opts.Tree {
		return true
	}
	if buildsOn, _ := s.pool.repo.IsAncestor(ctx, s.Passed, opts.Commit); !buildsOn {
		return false // or it cannot be told, since the commit is gone
	}
	// Few builds remove the output of a source that was deleted.
	changes, err := s.diffTrees(ctx, s.Tree, opts.Tree)
	return err == nil && !slices.ContainsFunc(changes, func(c git.Change) bool { return c.New.Mode == filemode.Empty })
}
