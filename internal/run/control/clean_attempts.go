package control

import (
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// attemptSpent reports whether all that a job wrote, up to commit, is safe
// without its ref: each version of each file is part of w's work, which has
// landed, of a fix that is kept, or on a branch or tag that is not orch's.
func (c *cleaner) attemptSpent(ctx context.Context, run *store.Run, w *schedule.Task, j *schedule.Job, commit string) (bool, error) {
	landed := w.Result().Commit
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

// jobsBySaveRef maps each ref that keeps what a job wrote to that job.
func jobsBySaveRef(run *store.Run) map[string]*schedule.Job {
	jobs := map[string]*schedule.Job{}
	for _, j := range run.Jobs {
		jobs[job.SaveRef(run.ID, j.Kind, j.ID, j.Worker, j.Attempt)] = j
	}
	return jobs
}
