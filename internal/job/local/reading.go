package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent"
	agentsettings "github.com/orch/orch/internal/job/agent/settings"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/merge"
)

// Reading is a review outside any run.
type Reading struct {
	Plan *plan.Plan
	// Worker is the task. Its reviews are held or, if it has none, the plan's.
	Worker  plan.Worker
	Subject job.Change
	// Target is the commit from which the reviewers get their settings.
	Target string
	Checks []job.CheckResult
	// Agent reads for each review that has no reviewer of its own. It may
	// instead name one of the plan's reviewers, which then reads alone.
	Agent   string
	Started func(role string)
}

// Opinion is one reviewer's verdict.
type Opinion struct {
	Role    string
	Verdict job.Verdict
}

// Read has the reviewers read, one after another.
func Read(ctx context.Context, repo *git.Repo, r Reading) ([]Opinion, error) {
	if err := agentsettings.CheckCheckout(ctx, repo, r.Subject, ".orch", plan.DefaultFile); err != nil {
		return nil, err
	}
	settings, w := *r.Plan, r.reviewed()
	// A worker that adopts a branch needs only its reviewers.
	settings.Workers, settings.FinalReview = []plan.Worker{{Branch: "any", Agent: w.Agent, Review: w.Review}}, plan.FinalReview{}
	if err := agent.Preflight(ctx, &settings); err != nil {
		return nil, err
	}
	settings.Workers = nil
	merger := merge.Of(repo)
	defer merger.Close()
	local, err := Open(ctx, repo, merger, &settings)
	if err != nil {
		return nil, err
	}
	defer local.Close()

	var opinions []Opinion
	for _, role := range w.Review {
		if role == "quality" && slices.ContainsFunc(opinions, func(o Opinion) bool { return o.Role == "spec" && o.Verdict.Decision != job.Accept }) {
			continue
		}
		r.Started(role)
		result, err := local.Execute(ctx, job.Job{
			ID: job.ID(role), Kind: job.Review, Attempt: 1, Plan: settings, Worker: w, CostLeftUSD: settings.Budgets.MaxCostUSD,
			Target: r.Target, Start: r.Subject.Commit, Subject: r.Subject, Briefing: job.Briefing{Role: role, Checks: r.Checks},
		}, job.Discard)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if result.Outcome != job.Passed {
			return nil, fmt.Errorf("the %s review gave no verdict: %s", role, result.Detail)
		}
		opinions = append(opinions, Opinion{role, *result.Verdict})
	}
	return opinions, nil
}

// reviewed returns the worker with the reviews to hold, and their agent.
func (r Reading) reviewed() plan.Worker {
	w := r.Worker
	_, isAgent := r.Plan.Agents[r.Agent]
	if _, isReviewer := r.Plan.Reviewers[r.Agent]; isReviewer && !isAgent {
		w.Review = []string{r.Agent}
		return w
	}
	w.Agent = r.Agent
	for _, roles := range [][]string{w.Review, r.Plan.Review, {"code"}} {
		w.Review = slices.DeleteFunc(slices.Clone(roles), func(role string) bool { return role == plan.HumanReview })
		if len(w.Review) > 0 {
			break
		}
	}
	return w
}
