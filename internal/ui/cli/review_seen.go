package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/diffview"
)

// markSeen notes which work of run the review r has shown, so that a later
// approval or landing is of that work. run may be nil.
func markSeen(ctx context.Context, repo *git.Repo, run *store.Run, r *diffview.Review) error {
	if run == nil || len(r.Changes) == 0 {
		return nil
	}
	last, trees := r.Changes[len(r.Changes)-1], map[string]string{}
	workers := run.Tasks
	if r.Run == nil && last.Name == run.IntegrationBranch() {
		workers, _ = run.Accepted()
	} else if r.Run == nil {
		workers = slices.DeleteFunc(slices.Clone(workers), func(w *schedule.Task) bool {
			return w.Result().Commit != last.Diff.Commit
		})
	}
	for _, w := range workers {
		if tree := w.Result().Tree; tree != "" && !w.Landed() {
			trees[w.ID] = tree
		}
	}
	// An adopted branch may be read by its name, and be ahead of the run.
	for _, w := range run.Tasks {
		if w.Spec.Branch != "" && w.Spec.Branch == last.Name && last.Diff.Commit != "" {
			tree, err := repo.Resolve(ctx, last.Diff.Commit+"^{tree}")
			if err != nil {
				return err
			}
			trees[w.ID] = tree
		}
	}
	if len(trees) == 0 {
		return nil
	}
	return run.MarkSeen(trees)
}

// checkSeen fails if the work of one of workers is not what the person last looked at.
func checkSeen(run *store.Run, workers ...*schedule.Task) error {
	seen, err := run.Seen()
	if err != nil {
		return err
	}
	var changed []string
	for _, w := range workers {
		if w.ChangedSince(seen[w.ID]) {
			changed = append(changed, w.ID)
		}
	}
	switch len(changed) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%s has changed since you looked: see `orch review %[1]s --run %s`", changed[0], run.ID)
	}
	return fmt.Errorf("%s have changed since you looked: see `orch review integration --run %s`", text.List(changed, 10), run.ID)
}
