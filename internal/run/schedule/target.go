package schedule

import (
	"fmt"

	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
)

// followTarget moves the run's base to the target's tip, so that the work is
// merged and validated again there. It reports whether the base is at the tip.
func (p *pass) followTarget() bool {
	if p.process.Target == p.Base.Commit {
		return true
	}
	name, target := p.Plan.Target, p.process.target
	if p.process.Propose {
		name = "the remote's " + name
	}
	switch at := text.ShortID(target.Tip.Commit); {
	case target.Tip.Commit != p.process.Target || at == "":
		p.want(TraceTarget{Tip: p.process.Target})
		return false
	case target.WorkerCommit != "":
		p.decide(Halted{Status: StatusBlocked, Detail: fmt.Sprintf(
			"%s has gained commit %s, which was made in a worker's worktree and passed no gate; restore it with `git update-ref %s %s %s`",
			p.Plan.Target, text.ShortID(target.WorkerCommit), refname.Branch(p.Plan.Target), p.Base.Commit, target.Tip.Commit)})
		return false
	case target.Descends:
		p.note("%s has moved, so the work is merged and validated on its new tip%s", name, text.After("; it gained ", text.List(target.Gained, 10)))
	case p.process.Propose:
		p.note("%s is at %s, without commits that the work started from, so each worker's changes are applied to it as one commit", name, at)
	default:
		p.note("%s was rewritten and is now at %s, so each worker's changes are applied to it as one commit", name, at)
	}
	p.decide(Rebased{Base: target.Tip, Rewritten: !target.Descends})
	return false
}
