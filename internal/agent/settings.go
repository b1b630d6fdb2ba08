package agent

import (
	"cmp"
	"context"
	"fmt"

	"github.com/orch/orch/internal/agent/brief"
	"github.com/orch/orch/internal/agent/program"
	"github.com/orch/orch/internal/agent/settings"
	"github.com/orch/orch/internal/job"
)

func (r *Runner) performWithSettings(ctx context.Context, t Task) (job.Result, error) {
	swap, err := r.useTargetSettings(ctx, t)
	if err != nil {
		return job.Result{}, err
	}
	a, err := r.newAttempt(ctx, t, brief.Withheld{Target: swap.Target, Paths: swap.Paths})
	if err != nil {
		return job.Result{}, err
	}
	defer a.close()
	err = a.perform(ctx)
	// What follows, such as a verification, must see the exact tree.
	if undoErr := swap.Undo(context.WithoutCancel(ctx)); undoErr != nil && a.result.Outcome == job.Passed {
		a.end(job.Failed, job.ReasonScope, "it may only read, but left its worktree so that orch cannot "+undoErr.Error())
	}
	return a.result, err
}

// useTargetSettings keeps the work from configuring an agent that is to judge
// it, which is any that does not write. A command sees the exact tree.
func (r *Runner) useTargetSettings(ctx context.Context, t Task) (*settings.Swap, error) {
	target := cmp.Or(t.Job.Worker.SettingsFrom, t.Job.Target)
	if script, _ := performer(t.Job); script != "" || access(t.Job) == program.Write {
		return &settings.Swap{}, nil
	}
	swap, err := settings.Use(ctx, settings.Options{Dir: t.Dir, Work: t.Job.Start, Target: target, Checkout: r.repo.Top})
	if err != nil {
		return nil, fmt.Errorf("take the agent's settings from %s: %w", target, err)
	}
	return swap, nil
}
