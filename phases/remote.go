package phases

import (
	"context"

	"github.com/orch/orch/internal/agent"
	"github.com/orch/orch/internal/remote"
	"github.com/orch/orch/internal/schedule"
)

func (d *driver) isRemote() bool { return d.stored.Remote.Git != "" }

// checkAgents leaves it to other machines to have the agents that they run.
func (d *driver) checkAgents(ctx context.Context) error {
	if d.isRemote() {
		return nil
	}
	return agent.Preflight(ctx, d.stored)
}

// sendJobsAway has other machines run the jobs, if the plan says so.
func (d *driver) sendJobsAway(ctx context.Context) (stop func(), err error) {
	if !d.isRemote() {
		return func() {}, nil
	}
	executor := remote.Open(d.repo, d.merger, remote.Options{
		Remote: d.stored.Remote, Run: d.run.ID, Dir: d.run.Dir,
		Warn: func(trouble string) { d.outcomes <- outcome{fact: schedule.Noted{Text: trouble}} },
	})
	d.executor = executor
	// Landing a run that has passed everything needs no server.
	if d.retry || len(d.run.Running()) > 0 {
		err = executor.Connect(ctx)
	}
	return func() { _ = executor.Close() }, err
}

// settleJobs deals with the jobs that a killed orch left open. Those on other
// machines have gone on meanwhile, and are taken up again unless the plan has changed.
func (d *driver) settleJobs(ctx context.Context) error {
	if _, replanned := d.run.Replan(d.stored); d.isRemote() && !replanned {
		for _, j := range d.run.Running() {
			d.unstarted = append(d.unstarted, j.ID)
		}
		return d.run.RemoveRefLocks(d.repo)
	}
	if err := remote.Recall(ctx, d.repo, d.run); err != nil {
		d.record(schedule.Noted{Text: err.Error()})
	}
	if err := d.run.SettleJobs(ctx, d.repo); err != nil {
		return err
	}
	return remote.Tidy(ctx, d.repo, d.run)
}
