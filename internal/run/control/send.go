package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/effects"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/merge"
)

// Send delivers a person's request to a run, live or not. It returns once the
// request is in the journal or, for an abort of the whole run, once the run has
// ended. run is then up to date.
func Send(ctx context.Context, repo *git.Repo, run *store.Run, request schedule.Request) error {
	if err := checkTakes(ctx, repo, run, request); err != nil {
		return err
	}
	abort, aborts := request.(schedule.Abort)
	_, attaches := request.(schedule.Attach)
	endsRun := aborts && abort.Worker == ""
	if endsRun && !run.Live {
		if err := takeBackLanding(ctx, repo, run); err != nil {
			return fmt.Errorf("%w\nMend that; then `orch abort` takes the landing back, or `orch land` finishes it", err)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, err := run.Changes(ctx, run.InboxDir())
	if err != nil {
		return err
	}
	posted, err := run.Post(request)
	if err != nil {
		return err
	}
	var refusal error
	noteRefusal := func(e schedule.Event) { refusal = cmp.Or(refusal, whyDropped(run, request, e.Fact)) }
	for {
		_, err := os.Stat(posted)
		taken := errors.Is(err, fs.ErrNotExist)
		if err := run.Refresh(noteRefusal); err != nil {
			return err
		}
		if taken && (!endsRun || run.Status != schedule.StatusRunning) {
			return refusal
		}
		if !run.Live {
			err := deliver(ctx, repo, run.ID, aborts || attaches)
			if _, held := errors.AsType[*store.HeldError](err); !held {
				err = errors.Join(err, run.Refresh(noteRefusal))
				return errors.Join(err, refusal)
			}
		}
		<-changes
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// checkTakes fails if request does not apply to run. A round of a pull request that
// has ended can only be aborted: it never goes on, since its target is gone.
func checkTakes(ctx context.Context, repo *git.Repo, run *store.Run, request schedule.Request) error {
	if _, err := run.Grant(request); err != nil {
		return err
	}
	if _, aborts := request.(schedule.Abort); aborts || run.Invoked.RoundOf == 0 {
		return nil
	}
	there, err := repo.Exist(ctx, refname.Branch(run.Plan.Target))
	if err != nil {
		return err
	}
	if !there {
		return run.Invoked.RoundEnded()
	}
	return nil
}

// whyDropped returns why run has dropped request, if fact, its latest, is the note of that.
// The run may have moved on between the posting of a request and its reading.
func whyDropped(run *store.Run, request schedule.Request, fact schedule.Fact) error {
	note, noted := fact.(schedule.Noted)
	if !noted {
		return nil
	}
	if _, err := run.Grant(request); err != nil && note == schedule.Dropped(err) {
		return err
	}
	return nil
}

// takeBackLanding restores the checkouts that a failed landing on the run's
// target has left half updated, if there are any.
func takeBackLanding(ctx context.Context, repo *git.Repo, run *store.Run) error {
	merger := merge.Of(repo)
	return errors.Join(merger.TakeBack(ctx, run.Plan.Target), merger.Close())
}

// deliver reads the inbox of a run that no process holds. For a request that stops
// jobs, it also does the winding down that a killed holder cannot.
func deliver(ctx context.Context, repo *git.Repo, id string, stopsJobs bool) (err error) {
	run, err := store.Of(repo).Hold(ctx, id)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if err := run.FindSecrets(ctx, repo, run.Plan); err != nil {
		return err
	}
	if err := run.ReadInbox(func(r schedule.Request) error { return errors.Join(run.Record(run.Consider(r)...), run.Sync()) }); err != nil {
		return err
	}
	if !stopsJobs || run.Status != schedule.StatusRunning {
		return report.Write(run.Run)
	}
	p, err := run.RevealedPlan()
	if err != nil {
		return err
	}
	return effects.Drive(ctx, effects.Options{Repo: repo, Run: run, Plan: p}, schedule.Asked{WindDown: true})
}
