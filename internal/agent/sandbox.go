package agent

import (
	"fmt"

	"github.com/orch/orch/internal/agent/program"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc/confine"
)

// Sandbox returns the sandbox that p's jobs get on this machine, which may be
// none. It is an error if the plan requires one and none works.
func Sandbox(p *plan.Plan) (confine.Sandbox, error) {
	if p.Sandbox == plan.SandboxOff {
		return confine.Sandbox{}, nil
	}
	sandbox, err := confine.Find()
	if err != nil && p.Sandbox == plan.SandboxRequired {
		return sandbox, fmt.Errorf("the plan says `sandbox: required`, but %w", err)
	}
	if p.Sandbox != plan.SandboxRequired && !sandbox.Nests { // INTERIM
		return confine.Sandbox{}, nil
	}
	return sandbox, nil
}

// confine puts an agent in the job's box. Where its own sandbox cannot run in
// there, only one of the two is used: its own, if that protects as much.
func (a *attempt) confine(who program.Agent, req *program.Request) {
	req.Writable = a.Box.Writable()
	sandbox := a.Box.Sandbox()
	if open, has := who.SandboxOpens(*req); has && !sandbox.Nests && !a.Box.ExposedBy(open) {
		a.result.Sandbox = who.Name
		return
	}
	a.result.Sandbox = sandbox.Name
	req.Start = a.Box.With(confine.AgentState(who.Name, who.Environ(req.Env))...).Start
	req.NoOwnSandbox = sandbox.Name != "" && !sandbox.Nests
}
