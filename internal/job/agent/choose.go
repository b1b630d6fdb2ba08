package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/program"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// performer returns who is to do a job: a shell script, or else an agent.
func performer(j job.Job) (script, agent string) {
	usual := cmp.Or(j.Worker.Agent, j.Plan.Agent, plan.Auto)
	switch j.Kind {
	case job.Consult:
		if j.Briefing.Role != "" {
			return "", usual
		}
		return "", cmp.Or(j.Plan.ControllerRuntime, usual)
	case job.Review:
		role := j.Briefing.Role
		if reviewer := j.Plan.Reviewers[role]; reviewer != (plan.Reviewer{}) {
			return reviewer.Run, reviewer.Agent
		}
		if _, isAgent := program.Find(role, j.Plan.Agents); isAgent || role == plan.IndependentReviewer {
			return "", role
		}
		// A plan that names agents only on its workers may have no other.
		if wrote := builders(j); usual == plan.Auto && len(wrote) > 0 && !slices.Contains(program.Builtins(), wrote[0]) {
			return "", wrote[0]
		}
		return "", usual
	}
	return j.Worker.Run, usual
}

// builders are the agents, as opposed to commands and people, that wrote what j reviews.
func builders(j job.Job) []string {
	return slices.DeleteFunc(slices.Clone(j.Briefing.Builders), func(name string) bool {
		_, isAgent := program.Find(name, j.Plan.Agents)
		return !isAgent
	})
}

// candidates lists the agents that name stands for, in the order to try them.
func candidates(name string, j job.Job) []string {
	switch name {
	case plan.Auto:
		return program.Builtins()
	case plan.IndependentReviewer:
		// Defined agents come late, as one may have been made for another purpose.
		all := slices.Concat(program.Builtins(), slices.Sorted(maps.Keys(j.Plan.Agents)))
		wrote := builders(j)
		return append(slices.DeleteFunc(all, func(name string) bool { return slices.Contains(wrote, name) }), wrote...)
	}
	return []string{name}
}

// runFirstUsable has the named agent do the job. Where the name leaves a choice, an
// agent that cannot work hands over to the next.
func (inv *invocation) runFirstUsable(ctx context.Context, name string) error {
	names := candidates(name, inv.Job)
	var failure error
	var skipped []error
	for _, candidate := range names {
		who, known := program.Find(candidate, inv.Job.Plan.Agents)
		if !known {
			return unknownAgent(candidate)
		}
		if len(names) > 1 {
			if err := inv.runner.unavailable(ctx, who, inv.Env); err != nil {
				skipped = append(skipped, err)
				continue
			}
		}
		if failure != nil {
			inv.notef("%s took over: %s", who.Name, text.FirstLine(failure.Error()))
		}
		failure = inv.runAgent(ctx, who)
		if _, unusable := errors.AsType[*unusableError](failure); !unusable || len(names) == 1 {
			return failure
		}
		inv.runner.drop(who, failure)
	}
	if ctx.Err() != nil {
		inv.endStopped(ctx)
		return nil //nolint:nilerr // the result says why
	}
	return cmp.Or(failure, noAgent(skipped, inv.Job.Plan.Agents))
}

// unavailable returns why an agent is no choice, or nil.
func (r *Runner) unavailable(ctx context.Context, who program.Agent, env []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err, known := r.health[who.Name]
	if !known {
		err = probe(ctx, who, env)
		if ctx.Err() == nil {
			r.health[who.Name] = err
		}
	}
	return err
}

// drop spares the run's other workers the wait for an agent that cannot work.
func (r *Runner) drop(who program.Agent, why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.health[who.Name] = why
}

func probe(ctx context.Context, who program.Agent, env []string) error {
	if err := who.Missing(ctx); err != nil {
		return err
	}
	if !who.SignedIn(ctx, env) {
		return fmt.Errorf("agent %s is not signed in: %s", who.Name, who.SignInFix())
	}
	return who.Unfit(ctx, env)
}

func unknownAgent(name string) error {
	return fmt.Errorf("unknown agent %q: use %s, or define it under `agents`", name, strings.Join(program.Builtins(), ", "))
}

// noAgent is the error for no built-in agent being ready. One that the person has
// defined works only where it is named, so the error says how to name it.
func noAgent(causes []error, defined map[string]plan.Agent) error {
	own := "define your own under `agents`"
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		if !slices.Contains(program.Builtins(), name) {
			own = "choose your own with `agent: " + name + "`"
			break
		}
	}
	list := strings.ReplaceAll(fmt.Sprint("\n", errors.Join(causes...)), "\n", "\n  ")
	return fmt.Errorf("no agent is ready: %s in %s, or set up one of these:%s", own, plan.ConfigFile, list)
}
