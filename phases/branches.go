package phases

import (
	"context"
	"errors"
	"fmt"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/text"
)

// findAdoptedBranches resolves each worker's `branch`. One that has landed may be gone.
func (d *driver) findAdoptedBranches(ctx context.Context) error {
	var errs []error
	for _, w := range d.stored.Workers {
		if w.Branch == "" {
			continue
		}
		tip, err := d.repo.CommitNamed(ctx, w.Branch)
		if err != nil {
			return err
		}
		if d.adopted[w.ID] = tip; tip == "" && !d.landedEarlier(w) {
			errs = append(errs, fmt.Errorf("worker %s adopts the branch %q, which does not exist: fetch it, or correct the name", w.ID, w.Branch))
		} else if tip != "" {
			errs = append(errs, d.checkNotReverted(ctx, w, tip))
		}
	}
	return errors.Join(errs...)
}

// checkNotReverted refuses a branch that git takes for merged, in whole or in
// part, though the target is without those changes. Only the person knows
// whether they are wanted back.
func (d *driver) checkNotReverted(ctx context.Context, w plan.Worker, tip string) error {
	if d.landedEarlier(w) && !d.continued().Worker(w.ID).Adopts(tip) {
		return nil
	}
	fork, err := d.mergeBase(ctx, d.tip.Commit, tip)
	if err != nil || fork == "" || fork == d.tip.Commit {
		return err
	}
	revert, err := runs.RevertOf(ctx, d.repo, fork, d.tip.Commit)
	if err != nil || revert == "" {
		return err
	}
	return fmt.Errorf("%s holds work that %s has reverted, and merging would leave that out: bring it back with `git revert %s` on %[2]s, or put the commits after %[4]s on a new branch and merge that",
		text.Word(w.Branch), text.Word(d.stored.Target), text.ShortID(revert), text.ShortID(fork))
}

func (d *driver) landedEarlier(spec plan.Worker) bool {
	run := d.continued()
	if run == nil {
		return false
	}
	w := run.Worker(spec.ID)
	return w != nil && w.Landed && w.Spec.Branch == spec.Branch
}

// dropCaughtUpBranches forgets the adopted branches that have landed, and since
// then have only caught up with the target.
func (d *driver) dropCaughtUpBranches(ctx context.Context) error {
	for _, w := range d.run.Workers {
		tip := d.adopted[w.ID]
		if !w.Landed || w.Spec.Branch == "" || !w.Adopts(tip) {
			continue
		}
		fork, err := d.mergeBase(ctx, d.tip.Commit, tip)
		if err != nil {
			return err
		} else if fork == "" {
			continue
		}
		trees, err := d.repo.Lookup(ctx, fork+"^{tree}", tip+"^{tree}")
		if err != nil {
			return err
		}
		if trees[0] == trees[1] {
			delete(d.adopted, w.ID)
		}
	}
	return nil
}

// noteMovedBranches names the opened branches of the plan's that have moved since the run began.
func (d *driver) noteMovedBranches(ctx context.Context) error {
	for _, w := range d.run.Workers {
		if w.Spec.Branch == "" || len(w.Offered()) == 0 || d.adopted[w.ID] == "" {
			continue
		}
		tip, err := d.repo.CommitNamed(ctx, w.Spec.Branch)
		if err != nil {
			return err
		}
		if w.Adopts(tip) {
			d.note(fmt.Sprintf("%s moved to %s during the run; running again takes that through the gates", w.Spec.Branch, text.ShortID(tip)))
		}
	}
	return nil
}
