package local

import (
	"context"
	"errors"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/merge"
)

// Validate runs the validate commands of settings on a commit that no worker wrote,
// and that is therefore judged by its own scripts. The job gets the given names.
func Validate(ctx context.Context, repo *git.Repo, settings plan.Plan, run string, id job.ID, commit string) (job.Result, error) {
	if len(settings.Validate) == 0 {
		return job.Result{Outcome: job.Passed}, nil
	}
	settings.Workers = nil
	merger := merge.Of(repo)
	defer merger.Close() // it only reads
	here, err := Open(ctx, repo, merger, &settings)
	if err != nil {
		return job.Result{}, err
	}
	result, err := here.Execute(ctx, job.Job{ID: id, Kind: job.Validate, Run: run, Plan: settings, Start: commit, Target: commit}, job.Discard)
	return result, errors.Join(err, ctx.Err(), here.Close())
}
