package local

import (
	"github.com/orch/orch/internal/agent"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc/confine"
)

// confine sets up the box in which all of the job's processes start.
func (a *attempt) confine() error {
	p := &a.job.Plan
	sandbox, err := agent.Sandbox(p)
	if err != nil {
		return err
	}
	a.result.Sandbox = sandbox.Name
	a.box, err = sandbox.Box(confine.Place{Repo: a.repo, Config: a.config, Dir: a.dir, Env: a.env, Writable: p.Writable})
	if p.Sandbox != plan.SandboxOff {
		a.env = append(a.env, a.guard.Env(a.job.Branch, a.box.GitPath("orch-branches"))...)
	}
	return err
}

// hookEnv holds the variables that the repository's commit hooks get.
func (a *attempt) hookEnv() []string {
	if a.job.Plan.Sandbox == plan.SandboxOff {
		return nesting(a.repo)
	}
	return append(nesting(a.repo), a.guard.HookEnv()...)
}

// noteDenials tells the person how to allow what the sandbox has denied.
func (a *attempt) noteDenials() {
	_, _ = a.denials.Write([]byte("\n" + a.result.Detail + "\n")) // the hooks' output is only there
	for _, advice := range a.denials.Advice(a.box, a.result.Outcome != job.Passed) {
		a.note("%s", advice)
	}
}
