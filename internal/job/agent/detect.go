package agent

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/program"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// Status is what was found of a built-in agent.
type Status struct {
	Name      string
	Installed bool
	// Problem says why the agent cannot be used, with the fix. It is nil for one
	// that is ready.
	Problem error
}

// Detect looks for the built-in agents, and lists them in the order in which
// "auto" tries them, followed by those of more that tuned defines. tuned is the
// plan's `agents`, if there is a plan.
func Detect(ctx context.Context, tuned map[string]plan.Agent, more ...string) []Status {
	names := slices.DeleteFunc(text.Distinct(program.Builtins(), more), func(name string) bool {
		_, known := program.Find(name, tuned)
		return !known
	})
	found := make([]Status, len(names))
	var probes sync.WaitGroup
	for i, name := range names {
		probes.Go(func() {
			who, _ := program.Find(name, tuned)
			found[i] = Status{Name: name, Installed: who.Missing(ctx) == nil, Problem: probe(ctx, who, os.Environ())}
		})
	}
	probes.Wait()
	return found
}

// Preflight returns an error, with the fix, if the plan needs an agent or a
// sandbox that this machine lacks.
func Preflight(ctx context.Context, p *plan.Plan) error {
	if p.Sandbox == plan.SandboxRequired {
		if _, err := Sandbox(p); err != nil {
			return err
		}
	}
	for _, name := range neededAgents(p) {
		if err := check(ctx, name, p.Agents); err != nil {
			return err
		}
	}
	return nil
}

// neededAgents leaves out the controller and the adjudicator, which most runs never call.
func neededAgents(p *plan.Plan) []string {
	var names, builders []string
	need := func(j job.Job) {
		j.Plan = *p
		script, name := performer(j)
		if name == plan.IndependentReviewer && len(builders)+len(p.Agents) == 0 {
			name = plan.Auto
		}
		if script == "" && name != plan.IndependentReviewer && j.Briefing.Role != plan.HumanReview && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, w := range p.Workers {
		if w.Branch == "" {
			need(job.Job{Kind: job.Work, Worker: w})
		}
		if w.Agent != "" && w.Agent != plan.Auto && !slices.Contains(builders, w.Agent) {
			builders = append(builders, w.Agent)
		}
		if w.Pick != "" && w.Pick != plan.HumanReview {
			need(job.Job{Kind: job.Work, Worker: plan.Worker{Agent: w.Pick}})
		}
		for _, role := range w.Review {
			need(job.Job{Kind: job.Review, Worker: w, Briefing: job.Briefing{Role: role}})
		}
	}
	for _, role := range p.FinalReview.Reviewer {
		need(job.Job{Kind: job.Review, Briefing: job.Briefing{Role: role, Builders: builders}})
	}
	return names
}

func check(ctx context.Context, name string, defined map[string]plan.Agent) error {
	if name != plan.Auto {
		who, known := program.Find(name, defined)
		if !known {
			return unknownAgent(name)
		}
		if err := who.Missing(ctx); err != nil {
			return err
		}
		return who.Unfit(ctx, os.Environ())
	}
	var problems []error
	for _, name := range program.Builtins() {
		who, _ := program.Find(name, defined)
		err := probe(ctx, who, os.Environ())
		if err == nil {
			return nil
		}
		problems = append(problems, err)
	}
	return noAgent(problems, defined)
}
