package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// RefusedError is an undo that conflicts with later commits, or that a gate
// refuses. Nothing has changed.
type RefusedError struct {
	Cause string
	// ByHand says how a person can take the work back all the same.
	ByHand string
}

func (e *RefusedError) Error() string {
	cause, output, _ := strings.Cut(e.Cause, "\n")
	return strings.TrimSpace(cause + "; " + e.ByHand + "\n" + output)
}

// deliveredAt returns when run last landed or pushed work, unless it has been undone.
func deliveredAt(run *store.Run) time.Time {
	switch {
	case undoable(run):
		return run.LandedAt
	case run.Status != schedule.StatusUndone && len(run.Pushed) > 0:
		return run.UpdatedAt
	}
	return time.Time{}
}

func undoable(run *store.Run) bool {
	return run.Status != schedule.StatusUndone && !run.LandedAt.IsZero()
}

// Undo takes back all that a run has landed, and says how. The work stays in
// the repository. If the person's files are in the way, the error is a
// [*merge.ObstructedError] and nothing has changed.
func Undo(ctx context.Context, repo *git.Repo, id string) (how string, err error) {
	run, err := store.Of(repo).Hold(ctx, id)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if !undoable(run.Run) {
		return "", fmt.Errorf("run %s is %s, and has nothing on %s to undo", id, run.Status, run.Plan.Target)
	}
	merger := merge.Of(repo)
	defer merger.Close()

	u := undoer{repo: repo, merger: merger, run: run.Run}
	tip, err := u.settledTip(ctx)
	if err != nil {
		return "", err
	}
	keep := git.RefUpdate{Ref: refname.Integration(id, "undone"), New: run.Landings[len(run.Landings)-1].To.Commit}
	undone, err := u.without(ctx, tip)
	if err != nil {
		return "", err
	}
	if err := repo.UpdateRefs(ctx, "orch: undo", keep); err != nil {
		return "", err
	}
	if undone.Commit == tip {
		undone.Detail = run.Plan.Target + " is without its work already"
	} else if err := merger.Land(ctx, merge.LandOptions{Branch: run.Plan.Target, From: tip, To: undone.Commit}); err != nil {
		return "", err
	}
	undone.Detail += "; the work is kept at " + keep.Ref
	return undone.Detail, errors.Join(run.Record(undone), run.Sync(), report.Write(run.Run))
}

type undoer struct {
	repo   *git.Repo
	merger *merge.Repo
	run    *store.Run
}

// settledTip returns the target's tip, once a move that was cut short is taken back.
func (u undoer) settledTip(ctx context.Context) (string, error) {
	target := u.run.Plan.Target
	tip, err := u.repo.ResolveCommit(ctx, refname.Branch(target))
	if errors.Is(err, git.ErrNotFound) {
		return "", fmt.Errorf("run %s landed on %s, which is gone: use `git revert` where its work is now, or name another run with --run", u.run.ID, target)
	} else if err != nil {
		return "", err
	}
	err = u.merger.Land(ctx, merge.LandOptions{Branch: target, From: tip, To: tip})
	if moved, ok := errors.AsType[*merge.MovedError](err); ok {
		return moved.Tip, nil
	}
	return tip, err
}

// without works out where the target goes from tip, newest landing first, and
// holds that to the gates.
func (u undoer) without(ctx context.Context, tip string) (schedule.Undone, error) {
	from, how := tip, "%s was moved back to %s"
	landings, err := u.landings(ctx)
	if err != nil {
		return schedule.Undone{}, err
	}
	var taken []schedule.Landed // not those that are gone already: git stops at an empty pick
	for i, landed := range landings {
		pushed, err := u.pushed(ctx, landed.Landing)
		if err != nil {
			return schedule.Undone{}, err
		}
		if tip == landed.To.Commit && !pushed {
			tip, taken = landed.From, append(taken, landed)
			continue
		}
		how = "%s has moved on or been pushed, so the work is reverted there, at %s"
		switch reverted, err := u.revert(ctx, landed.Landing, tip); {
		case err != nil:
			return schedule.Undone{}, err
		case len(reverted.Conflicts) > 0:
			paths := text.Each(reverted.Conflicts, func(c merge.Conflict) string { return c.Path })
			return schedule.Undone{}, u.refuse(ctx, "later commits changed the same lines in "+text.Paths(paths, 10), append(taken, landings[i:]...))
		case reverted.Commit != tip:
			tip, taken = reverted.Commit, append(taken, landed)
		}
	}
	switch objection, err := u.objection(ctx, from, tip); {
	case err != nil:
		return schedule.Undone{}, err
	case objection != "":
		return schedule.Undone{}, u.refuse(ctx, objection, taken)
	}
	return schedule.Undone{Commit: tip, Detail: fmt.Sprintf(how, u.run.Plan.Target, text.ShortID(tip))}, nil
}

// landings returns the run's moves of the target, the newest first. It leaves out
// one that git has collected, if its workers have all landed again since.
func (u undoer) landings(ctx context.Context) ([]schedule.Landed, error) {
	var moves []schedule.Landed
	var again []string
	for _, landed := range slices.Backward(u.run.Landings) {
		if landed.From == landed.To.Commit {
			continue
		}
		switch exists, err := u.repo.Exist(ctx, landed.To.Commit); {
		case err != nil:
			return nil, err
		case exists:
			moves, again = append(moves, landed), append(again, landed.Workers...)
		case slices.ContainsFunc(landed.Workers, func(id string) bool { return !slices.Contains(again, id) }):
			return nil, fmt.Errorf("%s no longer holds what run %s landed, and git has collected those commits: revert what is left by hand", u.run.Plan.Target, u.run.ID)
		}
	}
	return moves, nil
}

// pushed reports whether a remote-tracking ref holds any step of the landing.
func (u undoer) pushed(ctx context.Context, landing schedule.Landing) (bool, error) {
	steps := git.Walk{From: []string{landing.To.Commit}, Not: []string{landing.From}, FirstParent: true}
	all, err := u.repo.Commits(ctx, steps)
	if err != nil {
		return false, err
	}
	steps.Unpushed = true
	local, err := u.repo.Commits(ctx, steps)
	return len(local) < len(all), err
}

// inverse returns a commit, on top of the landing, that takes it back.
func (u undoer) inverse(ctx context.Context, landing schedule.Landing) (string, error) {
	signOff, err := u.repo.SignOff(ctx, landing.To.Commit)
	if err != nil {
		return "", err
	}
	message := text.Join("\n", store.RevertMessage(u.run.ID, landing.From, landing.To.Commit), signOff)
	return u.repo.WriteKept(ctx, job.MergedRefs(u.run.ID), func(repo *git.Repo) (string, error) {
		return repo.CommitTree(ctx, git.NewCommit{Tree: landing.From + "^{tree}", Parents: []string{landing.To.Commit}, Message: message})
	})
}

func (u undoer) revert(ctx context.Context, landing schedule.Landing, tip string) (merge.Result, error) {
	inverse, err := u.inverse(ctx, landing)
	if err != nil {
		return merge.Result{}, err
	}
	return u.merger.Merge(ctx, merge.Options{Onto: tip, Commit: inverse, Base: landing.To.Commit, Squash: true, Keep: job.MergedRefs(u.run.ID)})
}

// refuse returns a [*RefusedError]. The target has not moved, so its command
// takes back all the landings, which are given newest first.
func (u undoer) refuse(ctx context.Context, cause string, landings []schedule.Landed) error {
	var picks []string
	for _, landed := range landings {
		inverse, err := u.inverse(ctx, landed.Landing)
		if err != nil {
			return err
		}
		picks = append(picks, text.ShortID(inverse))
	}
	return &RefusedError{Cause: cause, ByHand: fmt.Sprintf(
		"to revert it by hand, run `git cherry-pick %s` on %s, and `git cherry-pick --continue` once you have settled each conflict",
		strings.Join(picks, " "), u.run.Plan.Target)}
}
