package phases

import (
	"cmp"
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/effects"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// launch gathers what one call of [Run] or [Land] needs before the engine can start.
type launch struct {
	repo *git.Repo
	// stored is the plan with the values of env hashed. plan has them, and is nil if its file is gone.
	plan, stored *plan.Plan
	// continued is the run that is about to be held; nil if it will be a new one.
	continued *store.Run
	asked     schedule.Asked

	// What preflight found.
	config git.Config
	tip    schedule.Snapshot
}

// drive takes the held run as far as it goes, and lets go of it.
func (l *launch) drive(ctx context.Context, run *store.Holder) (Result, error) {
	l.asked.Plan, l.asked.Target = l.stored, l.tip.Commit
	err := effects.Drive(ctx, effects.Options{Repo: l.repo, Config: l.config, Run: run, Plan: cmp.Or(l.plan, l.stored), HasEnv: l.plan != nil}, l.asked)
	if err == nil && run.NotTakenUp() {
		err = ctx.Err()
	}
	return resultOf(run.Run, run.NotTakenUp() && err == nil), cmp.Or(err, run.Close())
}

// sendEvents has onEvent told of each of run's events, once that is durable.
func sendEvents(run *store.Holder, onEvent func(Event)) {
	if onEvent == nil {
		return
	}
	run.Durable = func(event schedule.Event, line []byte) func() {
		worded := Event{RunID: run.ID, Type: event.Type(), Text: report.EventLine(run.State, event), JSON: line}
		return func() { onEvent(worded) }
	}
}
