package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// objection says why the target may not go from tip to commit, or returns "". It
// is held to the repository's gates, and to the run's validate.
func (u undoer) objection(ctx context.Context, tip, commit string) (string, error) {
	if commit == tip {
		return "", nil
	}
	config, err := plan.LoadConfig(u.run.Root)
	if err != nil {
		return "", err
	}
	standing, err := plan.LoadGates(ctx, u.repo, u.run.Plan.Target)
	if err != nil {
		return "", err
	}
	ours := standing.Over(*config)
	writable, err := scope.New([]string{"**"}, ours.ForbiddenArtifacts)
	if err != nil {
		return "", err
	}
	changes, err := u.repo.Diff(ctx, tip, commit)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(changes, func(c git.Change) bool { return !writable.Allows(c.New.Path) }); i >= 0 {
		return "that would change " + text.Path(changes[i].New.Path) + ", which is among the repository's forbidden_artifacts", nil
	}
	var result job.Result
	switch {
	case !slices.Equal(ours.Validate, u.run.Plan.Validate):
		result, err = u.validate(ctx, ours, commit)
		if result.Outcome == job.Passed && err == nil {
			result, err = u.validateAsRun(ctx, commit)
		}
	case standing.ValidateFromPlan: // orch.yaml is the run's own plan
		result, err = u.validateAsRun(ctx, commit)
	default:
		result, err = u.validate(ctx, ours, commit)
	}
	if err != nil {
		return "", fmt.Errorf("validate: %w", err)
	}
	if result.Outcome != job.Passed {
		return fmt.Sprintf("without its work, %s fails validate: %s", u.run.Plan.Target, text.Block(result.Detail)), nil
	}
	return "", nil
}

// validateAsRun runs the run's validate on commit. A command that failed before
// the run as well asks for the very work that is taken back, and is left out.
func (u undoer) validateAsRun(ctx context.Context, commit string) (job.Result, error) {
	settings, before := *u.run.Plan, cmp.Or(u.run.Landings[0].Batch.Base, u.run.Landings[0].From)
	for commit != before {
		now, err := u.validate(ctx, settings, commit)
		if err != nil {
			return now, err
		}
		if now.Outcome == job.Passed || len(now.Checks) == 0 {
			return now, nil
		}
		then, err := u.validate(ctx, settings, before)
		if err != nil {
			return now, err
		}
		if then.Outcome == job.Passed || len(then.Checks) == 0 || len(then.Checks) > len(now.Checks) {
			return now, nil
		}
		settings.Validate = slices.Delete(slices.Clone(settings.Validate), len(then.Checks)-1, len(then.Checks))
	}
	return job.Result{Outcome: job.Passed}, nil
}

func (u undoer) validate(ctx context.Context, settings plan.Plan, commit string) (job.Result, error) {
	return local.Validate(ctx, u.repo, settings, u.run.ID, "undo", commit)
}
