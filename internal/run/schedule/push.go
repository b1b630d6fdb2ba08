package schedule

import (
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// This file holds the rules for a pull request's branch that others have pushed to. The
// run's work is merged on top of theirs, and that tree passes the checks before it is pushed.

// PurposePush is a check of the run's work on top of what others have pushed.
const PurposePush Purpose = "push"

// PreparePush reads a pull request's branch and, if others have added to it, merges
// Commit on top. It pushes nothing. Its fact is [PushPrepared].
type PreparePush struct{ Branch, Commit string }

func (PreparePush) effect() {}

// PushPrepared is how a branch is to get a commit.
type PushPrepared struct {
	PreparePush
	// Tip is where the branch is; "" if there is none.
	Tip string
	// Shared says that others have added to it. If not, Commit replaces what the run has pushed.
	Shared bool
	// Merged goes on top of a shared branch. It is zero if that needs nothing, or cannot be merged.
	Merged Snapshot
	// Obstacle says why it cannot be merged.
	Obstacle string
}

func (f PushPrepared) apply(s *State, _ time.Time) error {
	if s.process.pushes == nil {
		s.process.pushes = map[PreparePush]PushPrepared{}
	}
	s.process.pushes[f.PreparePush] = f
	return nil
}

// PreparedPush returns what [Propose] is to do with the branch of a worker's part or, given "", of the whole result.
func (s *State) PreparedPush(worker, commit string) PushPrepared {
	return s.process.pushes[PreparePush{s.ProposalBranch(worker), commit}]
}

// checkPushes reports whether each branch that commit, the result of c, is proposed in may be pushed.
func (p *pass) checkPushes(c chain, commit string) bool {
	if !p.ProposedAs.Stack {
		return p.checkPush(PreparePush{p.ProposalBranch(""), commit}, c.tasks())
	}
	for _, part := range p.Stack {
		if !p.checkPush(PreparePush{p.ProposalBranch(part.Worker), part.Head.Commit}, []*Task{p.Task(part.Worker)}) {
			return false
		}
	}
	return true
}

func (p *pass) checkPush(wanted PreparePush, tasks []*Task) bool {
	push, known := p.process.pushes[wanted]
	switch {
	case !known:
		p.want(wanted)
		return false
	case push.Obstacle != "":
		return p.blockPush(push, push.Obstacle)
	case push.Merged.Commit == "":
		return true
	}
	merged := link{Snapshot: push.Merged}
	switch j := p.Validation(merged.Tree); {
	case len(p.Plan.Validate) == 0, j.Passed():
	case j != nil:
		return p.blockPush(push, "with the run's new work it fails validate: "+j.Result.Detail)
	default:
		p.startValidation(merged, PurposePush)
		return false
	}
	for _, t := range tasks {
		switch j := p.verification(t, merged); {
		case len(t.Spec.Verification) == 0, p.verifiesByValidate(t), j.Passed():
		case j.ended(job.Failed):
			return p.blockPush(push, "with the run's new work it fails the verification of "+t.ID+": "+j.Result.Detail)
		default:
			p.startVerification(t, merged)
			return false
		}
	}
	return true
}

func (p *pass) blockPush(push PushPrepared, why string) bool {
	return p.block("others have pushed to %s, and %s\nNothing was pushed. Merge by hand: `git switch --detach %s && git merge %s`, and push that to %[1]s",
		push.Branch, why, text.ShortID(push.Tip), text.ShortID(push.Commit))
}
