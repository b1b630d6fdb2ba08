// Package control is what a person does to a run from outside it: answer,
// approve, abort, open, undo and clean.
package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// Choose returns the run that a command is to act on: the one named by id, or
// else the only one that it applies to. If it applies to none, that is the
// latest run, so that the command can say what is wrong with it. A worktree
// with runs of its [Own] chooses among those.
func Choose(ctx context.Context, repo *git.Repo, id string, applies func(*store.Run) bool) (*store.Run, error) {
	if id != "" {
		return store.Of(repo).Open(id)
	}
	all, _, err := ownOrAll(ctx, repo)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, store.ErrNone
	}
	fitting := current(all, applies)
	if len(fitting) > 1 {
		return nil, &AmbiguousError{fitting}
	}
	return append(fitting, all[0])[0], nil
}

// current returns those of all that fit, less any that another has started over.
func current(all []*store.Run, fits func(*store.Run) bool) []*store.Run {
	return slices.DeleteFunc(slices.Clone(all), func(run *store.Run) bool {
		return !fits(run) || slices.ContainsFunc(all, func(other *store.Run) bool { return other.Supersedes(run.State) })
	})
}

// AmbiguousError is a command that applies to several runs.
type AmbiguousError struct{ Runs []*store.Run }

func (e *AmbiguousError) Error() string {
	choices := text.Each(e.Runs, func(run *store.Run) string {
		return fmt.Sprintf("  --run %s  %s  %s", run.Name(), run.Standing(), text.Clip(text.FirstLine(run.Plan.Goal), 50))
	})
	return fmt.Sprintf("this could apply to %d runs; choose one:\n%s", len(choices), strings.Join(choices, "\n"))
}

// StoppedShort reports whether landing applies to run.
func StoppedShort(run *store.Run) bool {
	status := run.Standing()
	return status == schedule.StatusPaused || status == schedule.StatusWaiting || status == schedule.StatusInterrupted
}

// LastLanded returns the run whose landing is the latest that still stands, among the
// worktree's [Own] if it has any. It refuses if the person may mean another, or a
// pull request that has come since.
func LastLanded(ctx context.Context, repo *git.Repo) (*store.Run, error) {
	all, own, err := ownOrAll(ctx, repo)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(run *store.Run) bool { return deliveredAt(run).IsZero() })
	if len(all) == 0 && own {
		return nil, errors.New("this worktree has no landed work to undo; to undo another's, name its run with --run")
	} else if len(all) == 0 {
		return nil, errors.New("no run has landed anything, so there is nothing to undo")
	}
	last := slices.MaxFunc(all, func(a, b *store.Run) int { return deliveredAt(a).Compare(deliveredAt(b)) })
	if !undoable(last) {
		return nil, fmt.Errorf("the last run, %s, went to a pull request: close or revert that, or name a run to undo with --run", last.ID)
	}
	return soleLanding(all, last, own)
}
