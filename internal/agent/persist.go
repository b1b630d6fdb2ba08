package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/orch/orch/internal/agent/program"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

const (
	// defaultPatience is how long a service may be out before the run stops.
	defaultPatience = time.Minute
	// A rate limit says that the service is there, so it gets this many times as long.
	rateLimitFactor = 10
	firstPause      = time.Second
	longestPause    = time.Minute
)

const resumed = `

## You were cut off

A service error ended an earlier try at this task. Whatever it had changed is still in the worktree.
`

// patience is how long to bear with a fault; ORCH_AGENT_PATIENCE sets it.
func (a *attempt) patience(kind program.FaultKind) time.Duration {
	patience, err := time.ParseDuration(program.Getenv(a.Env, "ORCH_AGENT_PATIENCE"))
	if err != nil {
		patience = defaultPatience
	}
	if kind == program.RateLimit {
		return rateLimitFactor * patience
	}
	return patience
}

func transient(fault *program.Fault) bool {
	return fault != nil && (fault.Kind == program.RateLimit || fault.Kind == program.Outage)
}

// waitedInVain reports whether the timeout came while the service was failing,
// which is not the worker's fault.
func waitedInVain(ctx context.Context, said program.Ending) bool {
	return transient(said.Fault) && errors.Is(context.Cause(ctx), errTimeout)
}

// persist runs the agent, and again after a growing pause for as long as it ends
// in a rate limit or an outage and patience lasts.
func (a *attempt) persist(ctx context.Context, who program.Agent, req program.Request) (program.Ending, *listener, error) {
	prompt, pause := req.Prompt, firstPause
	var waited time.Duration
	req.Patience = func(kind program.FaultKind) time.Duration { return a.patience(kind) - waited }
	for {
		began := time.Now()
		said, heard, err := a.runOnce(ctx, who, req)
		if err != nil || !transient(said.Fault) || said.GaveUp {
			return said, heard, err
		}
		if said.Progressed {
			waited, pause, req.Prompt = 0, firstPause, prompt+resumed
		} else {
			waited += time.Since(began)
		}
		// Workers that were refused together should not come back together.
		jittered := pause + rand.N(pause/4)
		if waited += jittered; waited >= a.patience(said.Fault.Kind) {
			return said, heard, nil
		}
		a.Report(job.Report{Type: job.ReportProgress, Summary: fmt.Sprintf("waiting %s for %s: %s",
			text.Duration(jittered), who.Name, text.Clip(text.FirstLine(said.Fault.Text), 120))})
		select {
		case <-time.After(jittered):
			pause = min(2*pause, longestPause)
		case <-ctx.Done():
			return said, heard, nil
		}
	}
}

// runOnce gives the agent what is left of the budget, and charges what it uses.
func (a *attempt) runOnce(ctx context.Context, who program.Agent, req program.Request) (program.Ending, *listener, error) {
	if err := a.writeBrief(a.adapter(who.Adapter()), req.Prompt); err != nil {
		return program.Ending{}, nil, err
	}
	used := &a.result.Usage
	if limit := a.Job.Plan.Budgets.MaxSteps; limit > 0 {
		req.MaxSteps = max(1, limit-used.Steps)
	}
	if a.Job.Plan.Budgets.MaxCostUSD > 0 {
		req.MaxCostUSD, req.Affords = a.runner.spending.add(a.Job, 0), a.runner.spending.meter(a.Job)
	}

	heard := a.listen(a.prompt) // without an earlier answer, which it may say again
	said, err := a.runWithinBudget(ctx, who, req)
	heard.finish()
	said.Message = a.masker.String(said.Message)
	if said.Fault != nil {
		said.Fault.Text = a.masker.String(said.Fault.Text)
	}

	used.Steps += said.Usage.Steps
	used.InputTokens += said.Usage.InputTokens
	used.OutputTokens += said.Usage.OutputTokens
	used.CachedTokens += said.Usage.CachedTokens
	if cost := said.Usage.CostUSD; cost != nil {
		if used.CostUSD != nil {
			*cost += *used.CostUSD
		}
		used.CostUSD = cost
	}
	return said, heard, err
}

// runWithinBudget starts no agent once the run has cost its limit.
func (a *attempt) runWithinBudget(ctx context.Context, who program.Agent, req program.Request) (program.Ending, error) {
	if req.Affords == nil {
		return who.Run(ctx, req)
	}
	if req.MaxCostUSD <= 0 {
		return program.Ending{Fault: &program.Fault{Kind: program.CostLimit}}, nil
	}
	said, err := who.Run(ctx, req)
	if cost := said.Usage.CostUSD; cost != nil {
		req.Affords(*cost) // for its last turn
	}
	if said.Unmetered {
		a.notef("%s did not tell its cost between turns, so others could not share max_cost_usd with it; upgrade it", who.Name)
	}
	return said, err
}
