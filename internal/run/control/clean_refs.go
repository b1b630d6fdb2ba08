package control

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

func (c *cleaner) cleanRefs(ctx context.Context, run *store.Run) error {
	saved, branches := refname.Run(run.ID), refname.Branch(run.Plan.BranchPrefix+"/"+run.ID+"/")
	jobs := map[string]*schedule.Job{} // by the ref that keeps what each wrote
	for _, j := range run.Jobs {
		jobs[run.SaveRef(j)] = j
	}
	return c.deleteRefs(ctx, []string{saved, branches}, run, func(ref string, refs map[string]string) (spent bool, err error) {
		rest, isBranch := strings.CutPrefix(strings.TrimPrefix(ref, saved), branches)
		owner, _, _ := strings.Cut(rest, "/")
		if j := jobs[ref]; j != nil {
			owner = j.Worker
		}
		t, commit := run.Task(owner), refs[ref]
		isFix, landed := ref == refname.Fix(run.ID, owner, commit), t != nil && t.Landed()
		switch {
		case c.force:
			spent = true
		case owner == "integration":
			spent = !isBranch || commit == run.Integration
		case !landed:
		case isFix:
			spent, err = c.repo.Holds(ctx, t.Result().Commit, commit)
		case isBranch:
			spent = commit == t.Result().Commit
		default:
			spent, err = c.attemptSpent(ctx, run, t, jobs[ref], commit)
		}
		// Naming the branch of a task that has not landed covers its attempts.
		if !spent && (isBranch || isFix || landed || refs[branches+owner] == "") {
			c.keep("%s: it holds work that has not landed", refname.Short(ref))
		}
		return spent, err
	})
}

// cleanRescued deals with the work that the pool found where it expected none.
func (c *cleaner) cleanRescued(ctx context.Context) error {
	return c.deleteRefs(ctx, []string{refname.Rescued}, nil, func(ref string, _ map[string]string) (bool, error) {
		if !c.force {
			c.keep("%s: it holds work that was found in a worktree or on a branch of orch's", ref)
		}
		return c.force, nil
	})
}

// deleteRefs deletes the refs under prefixes that are spent, unless they are
// checked out. With a run, it first removes what `orch open` made for that run.
func (c *cleaner) deleteRefs(ctx context.Context, prefixes []string, run *store.Run, spent func(ref string, refs map[string]string) (bool, error)) error {
	refs, err := c.repo.Refs(ctx, prefixes...)
	if err != nil {
		return err
	}
	var deletions []git.RefUpdate
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		goes, err := spent(ref, refs)
		if err != nil {
			return err
		}
		if !goes {
			continue
		}
		dir, err := c.repo.CheckedOutIn(ctx, ref)
		if err != nil {
			return err
		}
		if dir != "" && run != nil {
			dir = c.removeOpened(ctx, run, dir)
		}
		if dir != "" {
			c.keep("%s: it is checked out in %s", refname.Short(ref), dir)
			continue
		}
		deletions = append(deletions, git.RefUpdate{Ref: ref, Old: refs[ref]})
	}
	c.Refs += len(deletions)
	return c.repo.UpdateRefs(ctx, "orch: clean", deletions...)
}

// attemptSpent reports whether all that a job wrote, up to commit, is safe
// without its ref: each version of each file is part of t's work, which has
// landed, of a fix that is kept, or on a branch or tag that is not orch's.
func (c *cleaner) attemptSpent(ctx context.Context, run *store.Run, t *schedule.Task, j *schedule.Job, commit string) (bool, error) {
	landed := t.Result().Commit
	if commit == landed {
		return true, nil
	}
	safe := []string{landed, landed + "^{tree}", refname.Branch(run.Plan.Target) + "^{tree}"}
	if j != nil {
		safe = append(safe, j.Start)
	}
	for _, landing := range run.Landings {
		held, err := c.repo.Holds(ctx, refname.Branch(run.Plan.Target), landing.To.Commit)
		if err != nil {
			return false, err
		} else if held {
			safe = append(safe, landing.To.Tree)
		}
	}
	// A commit that gc has taken counts as holding nothing.
	files, err := c.repo.Reached(ctx, git.Walk{
		From: []string{commit}, Not: safe, IgnoreMissing: true,
		NotRefs: []string{refname.Branches + "*", refname.Tags + "*", refname.Fix(run.ID, "*", "*")},
		Except:  []string{refname.Branch(run.Plan.BranchPrefix + "/*")},
	}, true)
	return len(files) == 0, err
}

// cleanDamaged deals with a run of which only the id is known.
func (c *cleaner) cleanDamaged(ctx context.Context, run *store.Run) error {
	if !c.force || run.Live {
		c.keep("run %s: its journal is damaged, so it may hold work that has not landed", run.ID)
		return nil
	}
	saved := refname.Run(run.ID)
	err := c.deleteRefs(ctx, []string{saved, refname.Branches}, nil, func(ref string, _ map[string]string) (bool, error) {
		return strings.HasPrefix(ref, saved) || path.Base(path.Dir(ref)) == run.ID, nil
	})
	if err != nil {
		return err
	}
	return errors.Join(c.remove(run.ReportDir()), c.remove(run.Dir))
}
