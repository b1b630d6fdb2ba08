package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// Own returns the runs of a worktree whose branch has been submitted, the latest
// first: those that merge the branch, land on it, or were run there. A command that
// names no run means one of them, and never another caller's. Elsewhere there are none.
// latest is the repository's latest run.
func Own(ctx context.Context, repo *git.Repo, latest *store.Run) ([]*store.Run, error) {
	branch, err := repo.CurrentBranch(ctx)
	if err != nil {
		return nil, err
	}
	if branch == "" || branch == latest.Plan.Target {
		return nil, nil
	}
	all, err := store.Of(repo).All()
	if err != nil {
		return nil, err
	}
	merges := func(run *store.Run) bool {
		return slices.ContainsFunc(run.Tasks, func(t *schedule.Task) bool { return t.Spec.Branch == branch })
	}
	if !slices.ContainsFunc(all, merges) {
		return nil, nil
	}
	return slices.DeleteFunc(all, func(run *store.Run) bool { return !merges(run) && run.Plan.Target != branch && !ranHere(run) }), nil
}

// ranHere reports whether run has left its reports in the caller's checkout.
func ranHere(run *store.Run) bool {
	_, err := os.Stat(run.ReportDir())
	return err == nil
}

// Meant returns the run named by id, or else the latest of [Own], or else the latest.
func Meant(ctx context.Context, repo *git.Repo, id string) (*store.Run, error) {
	run, err := store.Of(repo).Open(id)
	if err != nil {
		return nil, err
	}
	if id != "" {
		return run, nil
	}
	own, err := Own(ctx, repo, run)
	return append(own, run)[0], err
}

// ownOrAll returns [Own] or, where there are none, every run.
func ownOrAll(ctx context.Context, repo *git.Repo) (runs []*store.Run, own bool, err error) {
	latest, err := store.Of(repo).Open("")
	if err == nil {
		runs, err = Own(ctx, repo, latest)
	}
	if err != nil && !errors.Is(err, store.ErrNone) {
		return nil, false, err
	}
	if len(runs) > 0 {
		return runs, true, nil
	}
	runs, err = store.Of(repo).All()
	return runs, false, err
}

// soleLanding returns last, the latest to land of all, unless the caller may as well
// mean another: one of the same batch or, if last was run elsewhere, one that was run here.
func soleLanding(all []*store.Run, last *store.Run, own bool) (*store.Run, error) {
	batchOf := func(run *store.Run) string { return run.Landings[len(run.Landings)-1].Batch.Commit }
	all = slices.DeleteFunc(all, func(run *store.Run) bool { return !undoable(run) })
	mine := -1
	if !own && !ranHere(last) {
		mine = slices.IndexFunc(all, ranHere)
	}
	var choices []string
	for i, run := range all {
		if run == last || i == mine || batchOf(last) != "" && batchOf(run) == batchOf(last) {
			choices = append(choices, fmt.Sprintf("  --run %s  %s", run.ID, text.Clip(text.FirstLine(run.Plan.Goal), 50)))
		}
	}
	// The last of a batch is still another caller's, once the rest have been undone.
	if len(choices) == 1 && (own || batchOf(last) == "") {
		return last, nil
	}
	return nil, fmt.Errorf("several callers have landed work, so say which run to undo:\n%s", strings.Join(choices, "\n"))
}
