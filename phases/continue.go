package phases

import (
	"context"
	"errors"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// ContinueOptions say which run is to go on.
type ContinueOptions struct {
	// Dir is any directory of the repository; "" is the current one.
	Dir   string
	RunID string
	// MayLand lets the run go as far as it was last asked to, which may be to land.
	MayLand bool
	OnEvent func(Event)
}

// Continue has a run act on the requests that it has been sent, and by default stops short of landing.
// It gives no failed worker another try. If another process drives the run, that one acts
// on them, and Continue returns at once with the status "running".
func Continue(ctx context.Context, opts ContinueOptions) (_ Result, err error) {
	repo, err := git.Open(ctx, opts.Dir)
	if err != nil {
		return Result{}, err
	}
	defer blameDisk(repo, &err)
	for {
		result, err := continueIfFree(ctx, repo, opts)
		if _, held := errors.AsType[*store.HeldError](err); !held {
			return result, err
		}
	}
}

func continueIfFree(ctx context.Context, repo *git.Repo, opts ContinueOptions) (Result, error) {
	run, err := store.Of(repo).Open(opts.RunID)
	if err != nil {
		return Result{}, err
	}
	// A process that holds a run which has stopped is about to let go of it, or to resume it.
	if err := run.Follow(ctx, nil, func() bool { return run.Status == schedule.StatusRunning }); err != nil {
		return Result{}, err
	}
	if run.Live || run.Status == schedule.StatusUndone {
		return resultOf(run, false), nil
	}
	if err := run.CheckNotLanding(); err != nil {
		return Result{}, err
	}
	if err := run.Observe(ctx, repo); err != nil {
		return Result{}, err
	}
	l := &launch{repo: repo, plan: run.Plan, continued: run, asked: schedule.Asked{Resume: true, Propose: len(run.Pushed) > 0, Invoked: run.Invoked}}
	l.asked.Invoked.NoLand, l.asked.AsShown = run.Invoked.NoLand || !opts.MayLand, run.Unread
	return l.resume(ctx, opts.OnEvent)
}

// resume drives the run that l continues, under its plan as that is now.
func (l *launch) resume(ctx context.Context, onEvent func(Event)) (Result, error) {
	run := l.continued
	if err := l.reload(ctx, run); err != nil {
		return Result{}, err
	}
	if err := l.preflight(ctx); err != nil {
		return Result{}, err
	}
	if err := l.checkCopyIsCurrent(ctx, run); err != nil {
		return Result{}, err
	}
	held, err := l.hold(ctx, run.ID, onEvent)
	if err != nil {
		return Result{}, err
	}
	return l.drive(ctx, held)
}
