package phases

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/text"
)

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
			d.note(fmt.Sprintf("%s has moved since it landed, and the run leaves it alone: its commits after %s have not landed", d.run.Branch(w), text.ShortID(w.Result().Commit)))
		}
	}
}

func (d *driver) adopt(ctx context.Context, w *schedule.Worker, tip string) error {
	since, err := d.ownCommitsStart(ctx, w, tip)
	if err != nil || !w.Adopts(tip) && since == w.Since() {
		return err
	}
	adopted := schedule.Adopted{Worker: w.ID, Commit: tip, Since: since}
	if len(w.Jobs) > 0 || len(w.Offered()) > 0 {
		held, err := d.repo.Git("rev-list", tip, "^"+d.tip.Commit, "--").Line(ctx)
		if err != nil {
			return err
		}
		commits := strings.Fields(held)
		adopted.Extends, adopted.BuiltOn = w.Lineage(func(commit string) bool { return slices.Contains(commits, commit) })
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

// ownCommitsStart returns the latest ancestor of tip that the target has squashed
// or dropped, or "" if git's merge base is later. Measured from that base, tip
// would be blamed for the ancestor's changes, and bring them back.
func (d *driver) ownCommitsStart(ctx context.Context, w *schedule.Worker, tip string) (string, error) {
	bygones := d.run.Bygones(w)
	unpushed, err := d.unpushedIn(ctx, tip)
	if err != nil {
		return "", err
	} else if unpushed != "" {
		bygones = append(bygones, unpushed)
	}
	if len(bygones) == 0 {
		return "", nil
	}
	fork, err := d.mergeBase(ctx, d.tip.Commit, tip)
	if err != nil || fork == "" {
		return "", err
	}
	start := fork
	for _, commit := range bygones {
		later, err := d.repo.Holds(ctx, tip, commit)
		if err == nil && later {
			later, err = d.repo.IsAncestor(ctx, start, commit)
		}
		if err != nil {
			return "", err
		} else if later {
			start = commit
		}
	}
	if start == fork {
		return "", nil
	}
	return start, nil
}

// mergeBase returns "" for commits that share no history.
func (d *driver) mergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := d.repo.Git("merge-base", a, b).Line(ctx)
	if git.Exited(err, 1) {
		return "", nil
	}
	return base, err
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
