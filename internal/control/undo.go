package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/report"
	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// ErrRevertConflict means that later commits have built on what is to be undone.
var ErrRevertConflict = errors.New("later commits changed the same lines")

// LastLanded returns the run whose landing is the latest that still stands.
func LastLanded(store runs.Store) (*runs.Run, error) {
	all, err := store.All()
	if err != nil {
		return nil, err
	}
	if all = slices.DeleteFunc(all, func(run *runs.Run) bool { return !undoable(run) }); len(all) == 0 {
		return nil, errors.New("no run has landed anything, so there is nothing to undo")
	}
	return slices.MaxFunc(all, func(a, b *runs.Run) int { return a.LandedAt.Compare(b.LandedAt) }), nil
}

func undoable(run *runs.Run) bool {
	return run.Status != schedule.StatusUndone && !run.LandedAt.IsZero()
}

// Undo takes back all that a run has landed, and says how. The work stays in
// the repository. If the person's files are in the way, the error is a
// [*merge.ObstructedError] and nothing has changed.
func Undo(ctx context.Context, repo *git.Repo, id string) (how string, err error) {
	run, err := runs.Of(repo).Hold(ctx, id)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if !undoable(run.Run) {
		return "", fmt.Errorf("run %s is %s, and has nothing on %s to undo", id, run.Status, run.Plan.Target)
	}
	merger, err := merge.Open(ctx, repo.Dir())
	if err != nil {
		return "", err
	}
	defer merger.Close()

	u := undoer{repo: repo, merger: merger, run: run.Run}
	tip, err := u.settledTip(ctx)
	if err != nil {
		return "", err
	}
	keep := git.RefUpdate{Ref: "refs/orch/" + id + "/integration/undone", New: run.Landings[len(run.Landings)-1].To.Commit}
	if _, err := repo.ResolveCommit(ctx, keep.New); errors.Is(err, git.ErrNotFound) {
		return "", fmt.Errorf("%s no longer holds what run %s landed, and git has collected those commits: revert what is left by hand", run.Plan.Target, id)
	}
	undone, err := u.without(ctx, tip)
	if err != nil {
		return "", err
	}
	if undone.Commit == tip {
		undone.Detail = run.Plan.Target + " is without its work already"
	}
	if err := repo.UpdateRefs(ctx, "orch: undo", keep); err != nil {
		return "", err
	}
	if undone.Commit != tip {
		if err := merger.Land(ctx, merge.LandOptions{Branch: run.Plan.Target, From: tip, To: undone.Commit}); err != nil {
			return "", err
		}
	}
	undone.Detail += "; the work is kept at " + keep.Ref
	return undone.Detail, errors.Join(run.Record(undone), run.Sync(), report.Write(run.Run))
}

type undoer struct {
	repo   *git.Repo
	merger *merge.Repo
	run    *runs.Run
}

// settledTip returns the target's tip, once a move that was cut short is finished.
func (u undoer) settledTip(ctx context.Context) (string, error) {
	target := u.run.Plan.Target
	tip, err := u.repo.ResolveCommit(ctx, git.BranchRef(target))
	if err != nil {
		return "", err
	}
	err = u.merger.Land(ctx, merge.LandOptions{Branch: target, From: tip, To: tip})
	if moved, ok := errors.AsType[*merge.MovedError](err); ok {
		return moved.Tip, nil
	}
	return tip, err
}

// without works out where the target goes from tip, newest landing first.
func (u undoer) without(ctx context.Context, tip string) (schedule.Undone, error) {
	how := "%s was moved back to %s"
	for _, landed := range slices.Backward(u.run.Landings) {
		if landed.From == landed.To.Commit {
			continue
		}
		pushed, err := u.pushed(ctx, landed.Landing)
		if err != nil {
			return schedule.Undone{}, err
		}
		if tip == landed.To.Commit && !pushed {
			tip = landed.From
			continue
		}
		how = "%s has moved on or been pushed, so the work is reverted there, at %s"
		if tip, err = u.revert(ctx, landed.Landing, tip); err != nil {
			return schedule.Undone{}, err
		}
	}
	return schedule.Undone{Commit: tip, Detail: fmt.Sprintf(how, u.run.Plan.Target, text.ShortID(tip))}, nil
}

// pushed reports whether a remote-tracking ref holds any step of the landing.
func (u undoer) pushed(ctx context.Context, landing schedule.Landing) (bool, error) {
	span := landing.From + ".." + landing.To.Commit
	all, err := u.repo.Oneline(ctx, "--first-parent", span)
	if err != nil {
		return false, err
	}
	local, err := u.repo.Oneline(ctx, "--first-parent", span, "--not", "--remotes")
	return len(local) < len(all), err
}

func (u undoer) revert(ctx context.Context, landing schedule.Landing, tip string) (string, error) {
	message := fmt.Sprintf("Revert orch run %s\n\nThis takes back %s..%s.\n", u.run.ID, text.ShortID(landing.From), text.ShortID(landing.To.Commit))
	inverse, err := u.repo.CommitTree(ctx, git.NewCommit{Tree: landing.From + "^{tree}", Parents: []string{landing.To.Commit}, Message: message})
	if err != nil {
		return "", err
	}
	result, err := u.merger.Merge(ctx, merge.Options{Onto: tip, Commit: inverse, Base: landing.To.Commit, Squash: true})
	if err != nil || len(result.Conflicts) == 0 {
		return result.Commit, err
	}
	var paths []string
	for _, conflict := range result.Conflicts {
		paths = append(paths, text.Path(conflict.Path))
	}
	return "", fmt.Errorf("%w in %s; to revert it by hand, run `git cherry-pick %s` on %s",
		ErrRevertConflict, text.List(paths, 10), text.ShortID(inverse), u.run.Plan.Target)
}
