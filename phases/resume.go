package phases

import (
	"context"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/schedule"
)

// upToDate reports whether everything has landed, and nothing has changed since.
func (d *driver) upToDate() bool {
	if !d.run.Done() {
		return false
	}
	_, replanned := d.run.Replan(d.stored)
	return !replanned && !slices.ContainsFunc(d.run.Workers, func(w *schedule.Worker) bool {
		return w.Spec.Branch != "" && w.Adopts(d.adopted[w.ID])
	})
}

// takeUp brings the journal up to date with the repository and the plan.
func (d *driver) takeUp(ctx context.Context) error {
	if d.resumed {
		if err := d.resume(ctx); err != nil || d.run.Status != schedule.StatusRunning {
			return err
		}
	}
	for _, warning := range d.warnings {
		d.note(warning)
	}
	if err := d.run.ReadInbox(); err != nil {
		return err
	}
	if _, _, err := d.inspectIntegration(ctx); err != nil {
		return err
	}
	return d.adoptBranches(ctx)
}

func (d *driver) resume(ctx context.Context) error {
	if err := d.settleJobs(ctx); err != nil {
		return err
	}
	// Both judge the run as it stopped, so neither is recorded before the other is known.
	resumed := d.run.Resume(d.retry)
	replanned, changed := d.run.Replan(d.stored)

	resumed.Invoked = d.invoked
	var err error
	if resumed.Pruned, err = d.prunedMerges(ctx); err != nil {
		return err
	}
	if d.withdrawLanding(ctx); d.run.Landing != nil {
		d.record(schedule.Resumed{Pruned: resumed.Pruned, Invoked: d.invoked})
		if err := d.finishLanding(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		if d.tip, err = d.snapshot(ctx, git.BranchRef(d.stored.Target)); err != nil {
			return err
		}
		if landed := d.run.Status != schedule.StatusRunning; landed && changed {
			return d.resume(ctx) // that was the old plan's landing
		} else if landed {
			return nil
		}
	} else {
		d.record(resumed)
	}
	if changed {
		d.record(replanned)
	}
	if err := d.invalidatePrunedWork(ctx); err != nil {
		return err
	}
	if d.tip.Commit != d.run.Base.Commit {
		return d.followTarget(ctx, d.tip.Commit)
	}
	return nil
}

// prunedMerges finds the merge commits that no ref held and git has collected.
func (d *driver) prunedMerges(ctx context.Context) ([]string, error) {
	var commits []string
	for _, m := range d.run.Merges {
		commits = append(commits, m.Result.Commit)
	}
	return d.missing(ctx, commits)
}

// invalidatePrunedWork sends back the workers whose refs were removed, and
// whose work git has collected since.
func (d *driver) invalidatePrunedWork(ctx context.Context) error {
	var commits []string
	for _, w := range d.run.Workers {
		if !w.Landed {
			commits = append(commits, w.Result().Commit)
		}
	}
	pruned, err := d.missing(ctx, commits)
	for _, w := range d.run.Workers {
		if slices.Contains(pruned, w.Result().Commit) {
			d.record(schedule.Invalidated{Worker: w.ID, Detail: "its earlier work is no longer in the repository"})
		}
	}
	return err
}

func (d *driver) missing(ctx context.Context, commits []string) ([]string, error) {
	commits = slices.DeleteFunc(commits, func(id string) bool { return id == "" })
	found, err := d.repo.Lookup(ctx, commits...)
	var missing []string
	for i, id := range found {
		if id == "" {
			missing = append(missing, commits[i])
		}
	}
	return missing, err
}
