package phases

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/store"
)

// ErrConfigChanged means that a run whose plan was given as text cannot go on until [Run] is given that again.
var ErrConfigChanged = errors.New("the configuration has changed")

// reload reads the run's plan again, with the flags that it was given, if it is
// on disk and no other plan has taken its place.
func (l *launch) reload(ctx context.Context, run *store.Run) error {
	if _, err := os.Stat(run.PlanPath); err != nil {
		l.plan, err = run.RevealedPlan()
		return err
	}
	loaded, continued, err := loadRun(ctx, l.repo, Options{
		File: run.PlanPath, Target: run.Plan.Target,
		Jobs: run.Invoked.Jobs, Executor: run.Invoked.Executor, WorkerAdapter: run.Invoked.WorkerAdapter,
	})
	if err != nil {
		return err
	}
	if continued != nil && continued.ID == run.ID || run.Continues(loaded.Plan.Redacted()) {
		l.plan, l.hasEnv = loaded.Plan, true
	}
	return nil
}

// configID changes with the configuration files, and with the target's copy of
// the repository's, which is where guard.branches comes from.
func (l *launch) configID(ctx context.Context) (string, error) {
	committed, err := l.repo.Lookup(ctx, l.tip.Commit+":"+plan.ConfigFile)
	if err != nil {
		return "", err
	}
	return plan.ConfigDigest(store.Of(l.repo).Root) + committed[0], nil
}

// checkCopyIsCurrent keeps the journal's copy of a plan from landing work under
// rules that no longer hold. A landing that has begun must be finished all the same.
func (l *launch) checkCopyIsCurrent(ctx context.Context, run *store.Run) error {
	id, err := l.configID(ctx)
	switch {
	case err != nil:
		return err
	case l.hasEnv:
		l.asked.Invoked.Config = id
		return nil
	case run.Landing != nil:
		return nil
	}
	outdated := func(what error) error {
		return fmt.Errorf("%w since run %s read it, and the run has no plan file to read again: `%s` checks its work anew", what, run.Name(), report.RunCommand(run))
	}
	if id != run.Invoked.Config {
		return outdated(ErrConfigChanged)
	}
	// A generated plan has the scope that suited each branch as it was.
	for _, w := range run.Tasks {
		if run.Invoked.Command != "" && w.Spec.Branch != "" && w.Adopts(l.asked.Branches[w.ID]) {
			return outdated(errors.New(w.Spec.Branch + " has moved"))
		}
	}
	return nil
}
