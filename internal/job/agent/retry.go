package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/program"
	"github.com/orch/orch/internal/proc"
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

// patience is how long to go on trying after a fault; ORCH_AGENT_PATIENCE sets it.
func (inv *invocation) patience(kind program.FaultKind) time.Duration {
	patience, err := time.ParseDuration(proc.Getenv(inv.Env, "ORCH_AGENT_PATIENCE"))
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

// runWithRetry runs the agent, and again after a growing pause for as long as it ends
// in a rate limit or an outage and patience lasts.
func (inv *invocation) runWithRetry(ctx context.Context, who program.Agent, req program.Request, postscript string) (program.Ending, *listener, error) {
	asked, pause := postscript, firstPause
	var waited time.Duration
	req.Patience = func(kind program.FaultKind) time.Duration { return inv.patience(kind) - waited }
	for {
		began := time.Now()
		said, heard, err := inv.converse(ctx, who, req, postscript)
		if err != nil {
			return said, nil, err
		}
		if !transient(said.Fault) || said.GaveUp {
			return said, heard, nil
		}
		if said.Progressed {
			waited, pause, postscript = 0, firstPause, asked+resumed
		} else {
			waited += time.Since(began)
		}
		// Workers that were refused together should not come back together.
		jittered := pause + rand.N(pause/4)
		waited += jittered
		if waited >= inv.patience(said.Fault.Kind) {
			return said, heard, nil
		}
		inv.Report(job.Report{Type: job.ReportProgress, Summary: fmt.Sprintf("waiting %s for %s: %s",
			text.Duration(jittered), who.Name, text.Clip(text.FirstLine(said.Fault.Text), 120))})
		if proc.Sleep(ctx, jittered) != nil {
			return said, heard, nil //nolint:nilerr // the caller knows why ctx ended
		}
		pause = min(2*pause, longestPause)
	}
}

// runOnce gives the agent what is left of the budget, and charges what it uses.
func (inv *invocation) runOnce(ctx context.Context, who program.Agent, req program.Request, postscript string) (program.Ending, *listener, error) {
	if err := inv.address(who, &req, postscript); err != nil {
		return program.Ending{}, nil, err
	}
	if err := inv.writeBrief(inv.adapter(who.Adapter()), inv.prompt+postscript); err != nil {
		return program.Ending{}, nil, err
	}
	used := &inv.result.Usage
	if limit := inv.Job.StepsLeft(); limit > 0 {
		req.MaxSteps = max(1, limit-used.Steps)
	}

	quiet := watchSilence(inv.quietLimit(), inv.Report)
	req.Active = quiet.active
	heard := inv.listen(inv.prompt, quiet.reported) // without an earlier answer, which it may say again
	said, err := inv.runWithinBudget(ctx, who, req)
	quiet.end()
	heard.finish()
	inv.noteStrays(said.Strays)
	said.Message = inv.masker.String(said.Message)
	if said.Fault != nil {
		said.Fault.Text = inv.masker.String(said.Fault.Text)
	}

	used.Add(said.Usage)
	return said, heard, err
}

// runWithinBudget starts no agent once the run has cost its limit.
func (inv *invocation) runWithinBudget(ctx context.Context, who program.Agent, req program.Request) (program.Ending, error) {
	if inv.Job.Plan.Budgets.MaxCostUSD <= 0 {
		return who.Run(ctx, req)
	}
	req.MaxCostUSD, req.Affords = inv.runner.spending.add(inv.Job, 0), inv.runner.spending.meter(inv.Job)
	if req.MaxCostUSD <= 0 {
		return program.Ending{Fault: &program.Fault{Kind: program.CostLimit}}, nil
	}
	said, err := who.Run(ctx, req)
	if cost := said.Usage.CostUSD; cost != nil {
		req.Affords(*cost) // for its last turn
	}
	if said.Unmetered {
		inv.notef("%s did not tell its cost between turns, so others could not share max_cost_usd with it; upgrade it", who.Name)
	}
	return said, err
}
