package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/planner/branches"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

// ErrPasses means that a branch has no failing check to fix.
var ErrPasses = errors.New("the branch passes its checks")

// FixBranch returns the run that has an agent fix what the checks of base find on a
// local branch, and lands that on the branch. base "" is the default branch.
func FixBranch(ctx context.Context, repo *git.Repo, branch, base string, req Request) (phases.Options, error) {
	command := req.command(branch) + text.Flag("--base", base)
	tip, err := repo.Resolve(ctx, refname.Branch(branch))
	if errors.Is(err, git.ErrNotFound) {
		return phases.Options{}, fmt.Errorf("%q is neither a local branch nor that of an open pull request", branch)
	} else if err != nil {
		return phases.Options{}, err
	}
	if base, err = branches.DefaultTarget(ctx, repo, base); err != nil {
		return phases.Options{}, fmt.Errorf("find the branch whose checks apply, which --base names: %w", err)
	}
	rules, err := loadRules(ctx, repo, subject{name: branch, tip: tip, base: refname.Branch(base), target: refname.Branch(base)}, req)
	if err != nil {
		return phases.Options{}, err
	}
	key := "fix " + tip
	var earlier *store.Run
	if !req.Fresh {
		if earlier, err = findRun(repo, key, branch); err != nil {
			return phases.Options{}, err
		}
	}
	workers, err := rules.branchWorkers(ctx, repo, earlier, branch, tip)
	if err != nil {
		return phases.Options{}, err
	}
	if len(workers[0].AllowedArtifacts) == 0 {
		return phases.Options{}, fmt.Errorf("%s changes no file of %s, so the agent may write none: give it paths with --allow", branch, base)
	}
	doc := rules.draft("Fix the checks of "+branch, branch, workers)
	doc.Budgets.MaxCostUSD = cmp.Or(req.BudgetUSD, doc.Budgets.MaxCostUSD)
	doc.BarrierRules.OnFailure = plan.FailureBlock
	source, err := doc.Source()
	return phases.Options{
		Dir: repo.Dir(), File: "orch fix", Source: source, Key: key, Command: command,
		Executor: req.Agent, Fresh: req.Fresh, SettingsFrom: rules.settingsFrom,
	}, err
}

// branchWorkers returns the one worker that fixes tip. An earlier run keeps
// its goal, which the log of another try would change.
func (r *rules) branchWorkers(ctx context.Context, repo *git.Repo, earlier *store.Run, branch, tip string) ([]plan.Worker, error) {
	if len(r.settings.Validate) == 0 {
		return nil, fmt.Errorf("%s has no pull request, and there is no check to run: set `validate` in %s", branch, plan.ConfigFile)
	}
	failure := item{Worker: r.unowned.ID, Check: &forge.Check{Name: "validate"}}
	if earlier != nil {
		was, err := earlier.RevealedPlan()
		if err != nil {
			return nil, err
		}
		workers := r.workers([]item{failure})
		workers[0].Goal = was.Workers[0].Goal
		return workers, nil
	}
	checked, err := local.Validate(ctx, repo, *r.settings, "fix", "validate", tip)
	switch {
	case err != nil:
		return nil, err
	case checked.Outcome == job.Passed:
		return nil, ErrPasses
	case len(checked.Checks) == 0:
		return nil, fmt.Errorf("the checks cannot run on %s: %s", branch, text.Block(checked.Detail))
	}
	failure.Check.Name, failure.Text = checked.Checks[len(checked.Checks)-1].Command, lastLines(checked.Detail, maxTextSize)
	return r.workers([]item{failure}), nil
}
