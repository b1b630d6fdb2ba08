package phases

import (
	"cmp"
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/effects"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// launch gathers what one call of [Run] or [Land] needs before the engine can start.
type launch struct {
	repo *git.Repo
	plan *plan.Plan
	// hasEnv is false if plan is the journal's copy, in which the values of env are hashed.
	hasEnv bool
	// continued is the run that is about to be held; nil if it will be a new one.
	continued *store.Run
	asked     schedule.Asked

	// What preflight found.
	config git.Config
	tip    schedule.Snapshot
}

// stored returns the plan as the journal may hold it.
func (l *launch) stored() *plan.Plan {
	if l.hasEnv {
		return l.plan.Redacted()
	}
	return l.plan
}

// drive takes the held run as far as it goes, and lets go of it.
func (l *launch) drive(ctx context.Context, run *store.Holder) (Result, error) {
	l.asked.Plan, l.asked.Target = l.stored(), l.tip.Commit
	err := effects.Drive(ctx, effects.Options{Repo: l.repo, Config: l.config, Run: run, Plan: l.plan, HasEnv: l.hasEnv}, l.asked)
	if err == nil && run.NotTakenUp() {
		err = ctx.Err()
	}
	return resultOf(run.Run, run.NotTakenUp() && err == nil), cmp.Or(err, run.Close())
}
