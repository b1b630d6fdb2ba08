package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/text"
)

// commitNamed resolves a name from the plan, preferring a local branch, or returns "".
func (d *driver) commitNamed(ctx context.Context, name string) (string, error) {
	ids, err := d.repo.Lookup(ctx, git.BranchRef(name), name+"^{commit}")
	return cmp.Or(ids...), err
}

// findAdoptedBranches resolves each worker's `branch`. One that has landed may be gone.
func (d *driver) findAdoptedBranches(ctx context.Context) error {
	var errs []error
	for _, w := range d.stored.Workers {
		if w.Branch == "" {
			continue
		}
		tip, err := d.commitNamed(ctx, w.Branch)
		if err != nil {
			return err
		}
		if d.adopted[w.ID] = tip; tip == "" && !d.landedEarlier(w) {
			errs = append(errs, fmt.Errorf("worker %s adopts the branch %q, which does not exist: fetch it, or correct the name", w.ID, w.Branch))
		}
	}
	return errors.Join(errs...)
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

// adoptBranches finds work that was done outside the run: the plan's `branch`
// workers, and what a person has committed to a worker's own branch.
func (d *driver) adoptBranches(ctx context.Context) error {
	own, err := d.ownBranches(ctx)
	if err != nil {
		return err
	}
	for _, w := range d.run.Workers {
		if tip := cmp.Or(d.adopted[w.ID], own[w.ID]); tip != "" && (w.Adopts(tip) || w.AwaitsCheck()) {
			if err := d.adopt(ctx, w, tip); err != nil {
				return err
			}
		}
	}
	d.noteLateFixes(own)
	return nil
}

// ownBranches returns the tips of the branches that the run has made, by worker.
func (d *driver) ownBranches(ctx context.Context) (map[string]string, error) {
	tips := map[string]string{}
	if len(d.run.Jobs) == 0 {
		return tips, nil
	}
	refs, err := d.repo.Refs(ctx, git.BranchRef(d.stored.BranchPrefix+"/"+d.run.ID))
	for _, w := range d.run.Workers {
		if w.Spec.Branch == "" {
			tips[w.ID] = refs[git.BranchRef(d.run.Branch(w))]
		}
	}
	return tips, err
}

func (d *driver) noteLateFixes(own map[string]string) {
	for _, w := range d.run.Workers {
		if tip := own[w.ID]; tip != "" && w.Landed && w.MovedByHand(tip) {
			d.note(fmt.Sprintf("%s has moved since it landed, and the run leaves it alone; `orch merge %[1]s` takes what is new through the gates", d.run.Branch(w)))
		}
	}
}

func (d *driver) adopt(ctx context.Context, w *schedule.Worker, tip string) error {
	adopted, err := d.ownCommits(ctx, w, tip)
	if err != nil || !w.Adopts(tip) && adopted.Since == w.Since() {
		return err
	}
	if adopted.Reverted {
		d.note(w.ID + " was landed and then undone, so its changes are applied again, as one commit")
	}
	for _, offer := range w.Offered() {
		if merged, err := d.repo.Holds(ctx, tip, offer.On); err != nil {
			return err
		} else if merged && len(offer.Inputs) > 0 {
			adopted.BuiltOn = offer.Inputs
		}
	}
	if w.Spec.Branch != "" {
		d.record(adopted)
		return d.noteUpstreamCommits(ctx, w, tip)
	}
	// The branch is not enough: it moves if the worker does its task again.
	if err := d.repo.UpdateRefs(ctx, "orch: keep a fix", git.RefUpdate{Ref: job.FixRef(d.run.ID, w.ID, tip), New: tip}); err != nil {
		return err
	}
	d.record(adopted)
	return nil
}

// noteUpstreamCommits names the commits that an adopted branch brings along
// because it was cut from a remote that is ahead of the target.
func (d *driver) noteUpstreamCommits(ctx context.Context, w *schedule.Worker, tip string) error {
	target := d.stored.Target
	ids, err := d.repo.Lookup(ctx, "refs/remotes/"+cmp.Or(d.config["branch."+target+".remote"], "origin")+"/"+target)
	if err != nil || ids[0] == "" {
		return err
	}
	shared, err := d.mergeBase(ctx, ids[0], tip)
	if err != nil || shared == "" {
		return err
	}
	extra, err := d.repo.Oneline(ctx, d.tip.Commit+".."+shared)
	if len(extra) > 0 {
		d.record(schedule.Noted{Text: fmt.Sprintf(
			"%s also brings %s that %s has yet to pull, and they are held to its scope; update %[3]s first to leave them out: %s",
			w.Spec.Branch, text.Count(len(extra), "commit"), target, text.List(extra, 10))})
	}
	return err
}
