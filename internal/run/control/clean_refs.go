package control

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// runRef is one of a run's refs.
type runRef struct {
	// owner is a worker's id, or "integration".
	owner    string
	commit   string
	isBranch bool
	// isFix says that it keeps a person's commit.
	isFix bool
	// job is the job whose work it keeps, or nil.
	job *schedule.Job
}

func (c *cleaner) cleanRefs(ctx context.Context, run *store.Run) error {
	saved, branches := refname.Run(run.ID), refname.Branch(run.Plan.BranchPrefix+"/"+run.ID+"/")
	refs, err := c.repo.Refs(ctx, saved, branches)
	if err != nil {
		return err
	}
	jobs := jobsBySaveRef(run)
	var deletions []git.RefUpdate
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		rest, isBranch := strings.CutPrefix(strings.TrimPrefix(name, saved), branches)
		owner, _, _ := strings.Cut(rest, "/")
		if j := jobs[name]; j != nil {
			owner = j.Worker
		}
		ref := runRef{owner: owner, commit: refs[name], job: jobs[name], isBranch: isBranch, isFix: name == refname.Fix(run.ID, owner, refs[name])}
		spent, err := c.spent(ctx, run, ref)
		if err != nil {
			return err
		}
		dir, err := c.repo.CheckedOutIn(ctx, name)
		if err != nil {
			return err
		}
		switch short := refname.Short(name); {
		case !spent && !c.force:
			// Naming the branch of a worker that has not landed covers its attempts.
			if w := run.Task(owner); ref.isBranch || ref.isFix || refs[branches+owner] == "" || w != nil && w.Landed() {
				c.keep("%s: it holds work that has not landed", short)
			}
		case dir != "" && !c.removeOpened(ctx, run, dir):
			c.keep("%s: it is checked out in %s", short, dir)
		default:
			deletions = append(deletions, git.RefUpdate{Ref: name, Old: ref.commit})
		}
	}
	return c.deleteRefs(ctx, deletions)
}

// spent reports whether a ref of a landed run holds nothing that is still needed.
func (c *cleaner) spent(ctx context.Context, run *store.Run, ref runRef) (bool, error) {
	switch w := run.Task(ref.owner); {
	case ref.owner == "integration":
		return !ref.isBranch || ref.commit == run.Integration, nil
	case w == nil || !w.Landed():
		return false, nil
	case ref.isFix:
		return c.repo.Holds(ctx, w.Result().Commit, ref.commit)
	case ref.isBranch:
		return ref.commit == w.Result().Commit, nil
	default:
		return c.attemptSpent(ctx, run, w, ref.job, ref.commit)
	}
}

// cleanRescued deals with the work that the pool found where it expected none.
func (c *cleaner) cleanRescued(ctx context.Context) error {
	refs, err := c.repo.Refs(ctx, refname.Rescued)
	if err != nil {
		return err
	}
	var deletions []git.RefUpdate
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if c.force {
			deletions = append(deletions, git.RefUpdate{Ref: ref, Old: refs[ref]})
		} else {
			c.keep("%s: it holds work that was found in a worktree or on a branch of orch's", ref)
		}
	}
	return c.deleteRefs(ctx, deletions)
}

func (c *cleaner) deleteRefs(ctx context.Context, deletions []git.RefUpdate) error {
	c.Refs += len(deletions)
	return c.repo.UpdateRefs(ctx, "orch: clean", deletions...)
}
