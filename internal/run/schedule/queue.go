package schedule

import (
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
)

// A run's side of its target's queue. On top of other runs' work, a run only
// merges, checks and lands. It blames, retries and asks a person only on the
// target itself, so the work ahead of it cannot be held against it.

// PurposeBatch is a check of several runs' work, which the queue has asked for.
const PurposeBatch Purpose = "batch"

// queues reports whether c is to move the target.
func (s *State) queues(c chain) bool {
	return len(c) > 1 && !s.process.Propose && s.process.Invoked.lastPhase() == ""
}

// batches reports whether validate is all that judges the merged result. Any other
// run joins the queue once it has passed everything, and lands alone.
func (s *State) batches() bool {
	later := len(s.inPhase(archetypes.Validator)) + len(s.inPhase(archetypes.Synthesizer))
	return len(s.Plan.Validate) > 0 && later+len(s.Plan.FinalReview.Reviewer)+len(s.Plan.Merge.OutputArtifacts) == 0
}

// validateInTurn is [pass.validate] in the queue. If the work has passed in a
// batch, c becomes the run's part of that batch.
func (p *pass) validateInTurn(c *chain) bool {
	if !p.queues(*c) || !p.batches() {
		return p.validate(*c)
	}
	p.offered = true
	turn := p.process.queue.Turn
	stacked, known := p.stack(*c, turn.Onto)
	if !known {
		return false
	}
	// A conflict that was settled has checks of its own to pass.
	offer := Offer{Onto: stacked[0].Commit, Alone: len(p.settlements(*c)) > 0}
	if len(stacked) == len(*c) {
		offer.Head = stacked.head().Snapshot
	}
	switch {
	case !p.visit(offer):
	case turn.Own:
		return p.takeVerdicts(*c) && p.validate(*c)
	case turn.Land.Commit == "":
		p.checkBatch(turn.Check)
		p.awaitTurn()
	case !p.takeVerdicts(chain{{Snapshot: turn.Land}}):
	case p.Validation(turn.Land.Tree).Passed() && !slices.ContainsFunc(stacked[1:], p.failsVerification):
		p.cancelSpares()
		*c = stacked
		return true
	default: // this run has seen the batch fail
		offer.Alone = true
		p.want(VisitQueue{Offer: offer})
	}
	return false
}

// stack merges the work of c onto another commit, as far as that is clean. It
// reports whether the merges are known, and asks for the next if not.
func (p *pass) stack(c chain, onto Snapshot) (stacked chain, known bool) {
	if onto.Commit == "" || onto.Commit == c[0].Commit {
		return c, true
	}
	stacked = chain{{Snapshot: onto}}
	for _, t := range c.tasks() {
		next := link{Snapshot: stacked.head().Snapshot, task: t}
		if len(t.Result().Files) > 0 {
			m := p.merged(t, p.linkKey(t, stacked))
			if m == nil || !m.Clean() {
				return stacked, m != nil
			}
			next = m.link(t)
		}
		stacked = append(stacked, next)
	}
	return stacked, true
}

// visit reports whether the run's turn answers to offer, and asks the queue if not.
func (p *pass) visit(offer Offer) bool {
	offer.Checking = len(p.runningChecks()) > 0
	visit, q := VisitQueue{Offer: offer, Jobs: len(p.Jobs)}, p.process.queue
	if !q.current || q.VisitQueue != visit {
		p.want(visit)
		return false
	}
	return true
}

func (p *pass) awaitTurn() {
	if place := p.process.queue.Turn.Place; place != p.Place {
		p.decide(Queued{place})
	}
	p.want(AwaitQueue{})
}

func (p *pass) checkBatch(batch Snapshot) {
	if batch.Commit != "" && len(p.runningChecks()) == 0 {
		p.start(JobStarted{Kind: job.Validate, Start: batch.Commit, Tree: batch.Tree, Purpose: PurposeBatch})
	}
}

// takeVerdicts records other runs' checks of the trees of c as this run's own,
// from the head down to the first that is green. It reports whether none is left.
func (p *pass) takeVerdicts(c chain) bool {
	verdicts := p.process.queue.Verdicts
	for _, l := range slices.Backward(c) {
		own := p.Validation(l.Tree)
		i := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Tree == l.Tree })
		if i >= 0 && (own == nil || own.Passed() != verdicts[i].Green() && !p.staysRed(own)) {
			p.takeVerdict(l.Snapshot, verdicts[i])
			return false
		}
		if own.Passed() {
			break
		}
	}
	return true
}

func (p *pass) takeVerdict(of Snapshot, v Verdict) {
	if len(p.runningChecks()) > 0 { // they were started without this verdict
		p.cancelChecks(nil)
		return
	}
	// Each run conceals the secrets in a command in its own way.
	v.Result.Checks = slices.Clone(v.Result.Checks)
	for i := range min(len(v.Result.Checks), len(p.Plan.Validate)) {
		v.Result.Checks[i].Command = p.Plan.Validate[i]
	}
	p.start(JobStarted{Kind: job.Validate, Start: of.Commit, Tree: of.Tree, Purpose: PurposeResult, SharedBy: v.By})
	started := p.Decisions[len(p.Decisions)-1].(JobStarted)
	p.decide(JobFinished{Job: started.ID, Result: v.Result})
}

// mayLand reports whether the queue lets c, which has passed everything, land now.
func (p *pass) mayLand(c chain) bool {
	switch {
	case !p.queues(c) || p.batches():
		return true
	case !p.visit(Offer{Alone: true}):
		return false
	case !p.process.queue.Turn.Own:
		p.awaitTurn()
		return false
	}
	return p.takeVerdicts(c)
}

// finishBatch waits while the batch that the journal announces may still land.
func (p *pass) finishBatch() {
	q := p.process.queue
	if q.Turn.Land.Commit == p.Landing.Batch.Commit && q.settled == nil {
		if p.visit(Offer{Onto: p.Landing.From, Head: p.Landing.To, Ready: p.Landing.Batch.Commit}) {
			p.want(AwaitQueue{})
		}
		return
	}
	p.leaveBatch()
}

// leaveBatch ends the announced landing, one way or the other.
func (p *pass) leaveBatch() {
	if p.settleBatch() {
		p.decide(Landed{*p.Landing})
	}
}

// settleBatch reports whether the announced batch has landed, and otherwise gives it up.
// A run never finishes a batch's move by itself: the others may have withdrawn.
func (p *pass) settleBatch() bool {
	switch settled := p.process.queue.settled; {
	case settled == nil:
		p.want(SettleBatch{})
	case !settled.Arrived:
		p.decide(Withdrawn{})
	default:
		return true
	}
	return false
}

// tendQueue ends a check that the queue no longer needs, and takes the run out of
// the queue once others would wait for it in vain.
func (p *pass) tendQueue() {
	q := p.process.queue
	for _, j := range p.runningChecks() {
		forQueue := j.Purpose == PurposeBatch || j.Purpose == PurposeAhead && q.joined && !q.Turn.Own
		if forQueue && j.Tree != q.Turn.Check.Tree {
			p.cancel(j)
		}
	}
	if p.Place != 0 && (!q.joined || q.Turn.Own) && p.Status == StatusRunning && !p.decided() {
		p.decide(Queued{})
	}
	if q.joined && (p.Status != StatusRunning || !p.offered && slices.ContainsFunc(p.running, p.givesUpPlace)) {
		p.want(LeaveQueue{})
	}
}

// givesUpPlace reports whether a run that j keeps from the queue will not be back
// soon. In its own turn it may do all but write new work.
func (s *State) givesUpPlace(j *Job) bool {
	if s.process.queue.Turn.Own {
		return j.Kind == job.Work && s.tasks[j.Worker].Spec.Archetype.Writes()
	}
	return j.Kind != job.Validate || j.Purpose == PurposeBase
}
