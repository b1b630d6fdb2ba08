package schedule

import (
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// publish moves the integration branch to head, unless a person is using it.
func (p *pass) publish(head string) {
	switch {
	case p.Integration == "":
		p.want(Publish{Commit: head})
	case !p.surveyed():
	case p.integrationTakenOver():
		p.noteTakenOverIntegration()
		p.decide(Published{head})
	case p.process.survey.Integration.Checkout != "":
		p.note("%s is checked out in %s, so it was not moved to the latest merged result", p.IntegrationBranch(), p.process.survey.Integration.Checkout)
		p.decide(Published{head})
	default:
		p.want(Publish{From: p.process.survey.Integration.Tip, Commit: head})
	}
}

// integrationTakenOver reports whether a person has committed to the integration branch.
func (s *State) integrationTakenOver() bool {
	found := s.process.survey.Integration
	merged := func(m *Merge) bool { return m.Result.Commit == found.Tip }
	return s.Integration != "" && found.Tip != "" && found.Tip != s.Integration && !found.OnTarget && !slices.ContainsFunc(s.Merges, merged)
}

func (p *pass) noteTakenOverIntegration() {
	if p.integrationTakenOver() {
		p.note("%s has commits of yours, up to %s; they have passed no gate, so they stay there and do not land. `orch open ID` takes a fix through the gates",
			p.IntegrationBranch(), text.ShortID(p.process.survey.Integration.Tip))
	}
}

// land announces the landing, or the proposal, of the head of c, which has passed everything.
func (p *pass) land(c chain) {
	head := c.head().Snapshot
	if ids := p.unshown(c); p.process.AsShown && len(ids) > 0 {
		p.stop = Stopped{Status: StatusWaiting, Unread: true, Detail: "the work of " + abridge(ids) + " has changed since it was shown, and has not landed: read it, and land again"}
		return
	}
	// A person may have fixed a task meanwhile; then head is not the last word.
	if !p.adoptBranches() || !p.hasOutputs(head.Commit) {
		return
	}
	p.noteMovedBranches()
	p.noteOutdatedSynthesis(c)
	if p.decided() || !p.mayLand(c) {
		return
	}

	landing := Landing{From: c[0].Commit, To: head, Validated: head.Tree, Workers: idsOf(c.tasks())}
	switch batch := p.process.queue.Turn.Land; {
	case len(c) > 1 && batch.Commit != "":
		landing.Validated, landing.Batch = batch.Tree, job.Change{Base: p.Base.Commit, Commit: batch.Commit}
	case p.process.Propose && head.Tree == p.Base.Tree:
		landing.To = p.Base // nothing is left to propose, as when the pull request has been merged
	case len(c) > 1 && len(p.Plan.Merge.OutputArtifacts) > 0 && !p.proposesStack():
		if p.process.report.On != head.Commit {
			p.want(CommitReport{On: head.Commit})
			return
		}
		landing.To = p.process.report.Result
	}
	switch {
	case !p.process.Propose || landing.To == p.Base:
		p.decide(landing)
	case p.process.proposing != landing.To.Commit:
		p.decide(Proposing{Commit: landing.To.Commit, As: p.proposeAs(), Stack: p.parts(c)})
	case p.checkPushes(c, landing.To.Commit):
		p.want(Propose{landing.To.Commit})
	}
}

// noteOutdatedSynthesis names the synthesizers that landed before builders that
// land now. They are not run again unasked: many add to a file each time.
func (p *pass) noteOutdatedSynthesis(c chain) {
	if len(c) == 1 || c[1].task.Spec.Archetype != archetypes.Builder {
		return
	}
	for _, t := range p.inPhase(archetypes.Synthesizer) {
		if t.Landed() {
			p.note("%s landed earlier and has not seen the work that lands now; a change to its goal or command runs it again", t.ID)
		}
	}
}

// finishLanding carries out the landing that the journal announces.
func (p *pass) finishLanding() {
	switch landing, move := *p.Landing, p.process.move; {
	case landing.inBatch():
		p.finishBatch()
	case landing.From == landing.To.Commit || move != nil && move.Arrived:
		p.decide(Landed{landing})
	case move == nil:
		p.want(MoveTarget{From: landing.From, To: landing.To.Commit})
	case move.Obstacle != "":
		p.decide(Halted{Status: StatusWaiting, Detail: move.Obstacle + "; then run `orch land`"})
	default:
		p.followTarget()
	}
}

// withdrawLanding gives up an announced landing that has changed nothing, so that
// what the person says next, or changes in the plan, still counts. It reports
// whether that is settled.
func (p *pass) withdrawLanding() bool {
	switch found := p.process.landing; {
	case p.Landing == nil:
		return true
	case p.Landing.inBatch():
		return p.settleBatch()
	case found == nil:
		p.want(InspectLanding{})
	case !found.Begun && (found.Tip == p.Landing.From || found.Tip == ""):
		p.decide(Withdrawn{})
	default:
		return true
	}
	return false
}
