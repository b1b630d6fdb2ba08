package agent

import (
	"fmt"

	"github.com/orch/orch/internal/confine"
	"github.com/orch/orch/internal/job/agent/program"
	"github.com/orch/orch/internal/plan"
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
	return sandbox, nil
}

// confine puts an agent in the job's box. Where its own sandbox cannot run in
// there, only one of the two is used: its own, if that protects as much.
func (inv *invocation) confine(who program.Agent, req *program.Request) {
	req.Writable = inv.Box.Writable()
	sandbox := inv.Box.Sandbox()
	open, hasOwn := who.SandboxOpens(*req)
	if hasOwn && !sandbox.Nests && !inv.Box.ExposedBy(open) {
		inv.result.Sandbox = who.Name
		return
	}
	box := inv.Box.With(confine.AgentState(who.Name, who.Environ(req.Env))...)
	req.NoOwnSandbox = hasOwn && sandbox.Name != "" && !sandbox.Nests
	if req.NoOwnSandbox && req.Access == program.Read {
		box = box.Without(req.Dir) // as its own would have it
	}
	inv.result.Sandbox, req.Start = sandbox.Name, box.Start
}
