package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/orch/orch/internal/attempt"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/remote"
	"github.com/orch/orch/internal/report"
	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/merge"
)

// Send delivers a person's request to a run, live or not. It returns once the
// request is in the journal or, for an abort of the whole run, once the run has
// ended. run is then up to date.
func Send(ctx context.Context, repo *git.Repo, run *runs.Run, request schedule.Request) error {
	if _, err := run.Grant(request); err != nil {
		return err
	}
	endsRun := request.Verb == schedule.Abort && request.Worker == ""
	if endsRun && !run.Live {
		if err := takeBackLanding(ctx, repo, run); err != nil {
			return fmt.Errorf("%w\nMend that; then `orch abort` takes the landing back, or `orch land` finishes it", err)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, err := run.Changes(ctx)
	if err != nil {
		return err
	}
	inbox, err := runs.Watch(ctx, run.InboxDir())
	if err != nil {
		return err
	}
	posted, err := run.Post(request)
	if err != nil {
		return err
	}
	for {
		_, err := os.Stat(posted)
		taken := errors.Is(err, fs.ErrNotExist)
		if err := run.Refresh(nil); err != nil || taken && (!endsRun || run.Status != schedule.StatusRunning) {
			return err
		}
		if !run.Live {
			err := deliver(ctx, repo, run.ID, request)
			if _, held := errors.AsType[*runs.HeldError](err); !held {
				return errors.Join(err, run.Refresh(nil))
			}
		}
		select {
		case <-changes:
		case <-inbox:
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// takeBackLanding restores the checkouts that a failed landing on the run's
// target has left half updated, if there are any.
func takeBackLanding(ctx context.Context, repo *git.Repo, run *runs.Run) error {
	merger, err := merge.OpenWith(ctx, merge.OpenOptions{Dir: repo.Dir(), GitDir: repo.GitDir, CommonDir: repo.CommonDir})
	if err != nil {
		return err
	}
	return errors.Join(merger.TakeBack(ctx, run.Plan.Target), merger.Close())
}

// deliver reads the inbox of a run that no process holds.
func deliver(ctx context.Context, repo *git.Repo, id string, request schedule.Request) error {
	holder, err := runs.Of(repo).Hold(ctx, id)
	if err != nil {
		return err
	}
	err = holder.FindSecrets(ctx, repo, holder.Plan)
	if err == nil {
		err = holder.ReadInbox()
	}
	if killed := holder.Status == schedule.StatusRunning; err == nil && killed && request.Verb == schedule.Abort {
		if request.Worker == "" {
			err = endKilledRun(ctx, repo, holder)
		} else if holder.Plan.Remote.Git == "" { // jobs on other machines go on
			err = saveKilledJobs(ctx, repo, holder)
		}
	}
	return errors.Join(err, holder.Sync(), report.Write(holder.Run), holder.Close())
}

// saveKilledJobs makes what the jobs of a killed run wrote ready for review.
func saveKilledJobs(ctx context.Context, repo *git.Repo, holder *runs.Holder) error {
	if err := recoverPool(ctx, repo, holder); err != nil {
		return err
	}
	return holder.SettleJobs(ctx, repo)
}

func recoverPool(ctx context.Context, repo *git.Repo, holder *runs.Holder) error {
	pool, err := attempt.OpenPool(ctx, repo, holder.Plan)
	if err != nil {
		return err
	}
	return errors.Join(pool.Recover(ctx), pool.Close())
}

// endKilledRun does the winding down that the run's killed holder cannot.
func endKilledRun(ctx context.Context, repo *git.Repo, holder *runs.Holder) error {
	if err := recoverPool(ctx, repo, holder); err != nil {
		return err
	}
	// The run ends even if its other machines cannot be told.
	unrecalled := remote.Recall(ctx, repo, holder)
	if err := holder.SettleJobs(ctx, repo); err != nil {
		return err
	}
	return errors.Join(unrecalled, holder.Record(holder.Next(schedule.Goal{}).Decisions...), remote.Tidy(ctx, repo, holder))
}
