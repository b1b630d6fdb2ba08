package phases

import (
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
)

// ownCommits returns the adoption of tip, with where its commits start that are
// still to land, if that is not git's merge base. It is later if the target has
// squashed or dropped commits, for which tip would be blamed and which it would
// bring back. It is earlier if the target has reverted some.
func (d *driver) ownCommits(ctx context.Context, w *schedule.Worker, tip string) (schedule.Adopted, error) {
	adopted, bygones := schedule.Adopted{Worker: w.ID, Commit: tip}, d.run.Bygones(w)
	if len(bygones) == 0 && w.Spec.Branch == "" {
		return adopted, nil
	}
	fork, err := d.mergeBase(ctx, d.tip.Commit, tip)
	if err != nil || fork == "" {
		return adopted, err
	}
	start := fork
	if w.Spec.Branch != "" { // a run's own branches go no further once it is undone
		if start, err = d.beforeReverts(ctx, fork); err != nil {
			return adopted, err
		}
	}
	if adopted.Reverted = start != fork; adopted.Reverted {
		for _, id := range w.Spec.DependsOn {
			bygones = append(bygones, d.adopted[id])
		}
	}
	for _, commit := range bygones {
		later, err := d.repo.Holds(ctx, tip, commit)
		if err == nil && later {
			later, err = d.repo.IsAncestor(ctx, start, commit)
		}
		if err != nil {
			return adopted, err
		} else if later {
			start = commit
		}
	}
	if start != fork || adopted.Reverted {
		adopted.Since = start
	}
	return adopted, nil
}

// beforeReverts returns the latest ancestor of fork whose changes the target has
// not taken back with `orch undo`.
func (d *driver) beforeReverts(ctx context.Context, fork string) (string, error) {
	reverts, err := runs.Reverts(ctx, d.repo, fork+".."+d.tip.Commit)
	if err != nil {
		return "", err
	}
	for _, revert := range reverts {
		brought, err := revert.Brought(ctx, d.repo, fork)
		if err != nil {
			return "", err
		} else if !brought {
			continue
		}
		before, err := d.mergeBase(ctx, revert.From, fork)
		if err != nil || before == "" {
			return fork, err
		}
		return d.beforeReverts(ctx, before)
	}
	return fork, nil
}

// mergeBase returns "" for commits that share no history.
func (d *driver) mergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := d.repo.Git("merge-base", a, b).Line(ctx)
	if git.Exited(err, 1) {
		return "", nil
	}
	return base, err
}
