package schedule

import (
	"cmp"
	"fmt"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// advanceTask moves one task on, if it can move.
func (p *pass) advanceTask(t *Task, at position) {
	if t.active != nil || t.settled() || t.Attached() {
		return
	}
	ready := true
	for _, id := range t.Spec.DependsOn {
		dependency := p.tasks[id]
		if dependency.unmet() {
			p.decide(Skipped{Worker: t.ID, Dependency: dependency.name()})
			return
		}
		ready = ready && dependency.outcome().merges()
	}
	switch {
	case t.Status == TaskBlocked || !ready:
	case t.Current().stands():
		p.judge(t)
	case p.useSpare(t):
	case t.needsApproval() && t.Current().Stage != StageCommitted && t.replayable() == nil:
		p.blockOnApproval(t)
	case p.hasRoom(t.Spec.Archetype.Writes()):
		p.begin(t, at)
	}
}

func (p *pass) begin(t *Task, at position) {
	if a := t.Current(); a.Stage == StageCommitted {
		p.start(JobStarted{Kind: job.Check, Worker: t.ID, Attempt: a.Number, Start: a.Change.Base, Inputs: a.Inputs, Subject: a.Change})
		return
	}
	from, inputs, known := p.startingPoint(t, at)
	if !known || p.replay(t, from, inputs) {
		return
	}
	started := JobStarted{Kind: job.Work, Worker: t.ID, Attempt: t.nextAttempt(), Start: from.Commit, Tree: from.Tree, Inputs: inputs}
	switch adopted := t.adoption(); {
	case adopted.Commit != "":
		if refusal := p.carriesWithdrawnWork(t); refusal != nil {
			p.decide(refusal)
			return
		}
		started.Kind, started.Subject = job.Check, job.Change{Base: cmp.Or(adopted.Since, from.Commit), Commit: adopted.Commit}
	case t.needsApproval():
		p.blockOnApproval(t)
		return
	case t.Spec.Agent != "" && p.overBudget():
		p.blockOnBudget(t)
		return
	case t.dropsFix():
		p.note("%s does its task again, without your fix; that is kept as commit %.12s", t.ID, t.unlandedFix())
	}
	if started.Kind == job.Work {
		started.Returns = t.worksOn(started.Attempt)
	}
	p.start(started)
}

// judge rules on a worker's finished work.
func (p *pass) judge(t *Task) {
	switch result := t.Result(); {
	case p.returnStubs(t):
	case t.heldToOldScope():
		p.decide(Allowed{Worker: t.ID, Recheck: true})
	case result.Outcome == job.Passed && p.earlierRed(t) != nil:
		red := p.earlierRed(t)
		detail := fmt.Sprintf("the same tree failed in attempt %d: %s", red.Attempt, red.Result.Detail)
		p.decide(redAdvice(red), p.refusal(t, Refused{Reason: job.ReasonVerification, Detail: detail}))
	case result.Outcome == job.Passed:
		p.review(t)
	case result.Outcome == job.Failed:
		refused := p.refusal(t, Refused{Reason: result.Reason, Detail: result.Detail, Violations: result.Violations})
		// Asked often enough about the same tree, a validator would say yes.
		if t.Spec.Archetype == archetypes.Validator && result.Report.Type == job.ReportFailed {
			refused.Retry = false
		}
		if !p.weighTarget(t, &refused) {
			return
		}
		p.noteLeftOut(t, refused)
		p.decide(refused)
	case result.Reason == job.ReasonQuestion:
		p.consult(t, cmp.Or(result.Report.Question, result.Detail))
	default:
		p.decide(Blocked{Worker: t.ID, Reason: result.Reason, Detail: result.Detail})
	}
}

// refusal completes r with its worker, and a retry if the work may go back to its
// agent or t has attempts left.
func (s *State) refusal(t *Task, r Refused) Refused {
	allowed := t.Spec.MaxAttempts
	if s.Plan.BarrierRules.OnFailure == plan.FailureRetry {
		allowed++
	}
	if t.replayed() {
		allowed++
	}
	// Redoing the task would throw away what a person committed.
	r.Worker, r.Retry = t.ID, !t.Adopted() && t.refusals()+1 < allowed
	if t.mayReturn(r.Reason) {
		r.Returned, r.Retry = true, true
	} else {
		r.Afresh = t.Conversation().ID != ""
	}
	return r
}

// consult lets the controller answer a question before a person is asked.
func (p *pass) consult(t *Task, question string) {
	controller := p.Plan.ControllerRuntime
	last := t.Jobs[len(t.Jobs)-1]
	asked := last.Kind == job.Consult && !last.ended(job.Interrupted)
	switch {
	case asked && last.Passed() && last.Result.Report.Summary != "":
		p.decide(Answered{Worker: t.ID, By: controller, Answer: job.Answer{Question: question, Answer: last.Result.Report.Summary}})
	case asked || controller == "" || len(jobsIn(t.since(startsOver), job.Consult)) >= t.Spec.MaxAttempts || p.overBudget():
		p.decide(Blocked{Worker: t.ID, Reason: job.ReasonQuestion, Detail: question})
	case p.hasRoom(false):
		p.start(JobStarted{Kind: job.Consult, Worker: t.ID, Attempt: t.Current().Number, Start: t.Work.Start})
	}
}

// hasRoom reports whether one more job stays within the limits.
func (s *State) hasRoom(writer bool) bool {
	writers, jobs, checks := 0, len(s.running), 0
	for _, j := range s.running {
		if j.Kind == job.Validate { // budgets.max_checks limits these, and here they count as one
			jobs, checks = jobs-1, 1
		}
		if !j.reads() && s.tasks[j.Worker].Spec.Archetype.Writes() {
			writers++
		}
	}
	return jobs+checks < s.Plan.Budgets.MaxSubagents && (!writer || writers < s.Plan.Budgets.MaxBuilders)
}

func (s *State) overBudget() bool {
	limit := s.Plan.Budgets.MaxCostUSD
	return limit > 0 && s.CostUSD >= limit
}

func (s *State) budgetAdvice() string {
	return fmt.Sprintf("the run has cost $%.2f, which reaches its limit: raise budgets.max_cost_usd", s.CostUSD)
}

func (t *Task) needsApproval() bool { return t.Spec.Approval && !t.mayStart() }

func (p *pass) blockOnApproval(t *Task) {
	p.decide(Blocked{Worker: t.ID, Reason: job.ReasonApproval, Detail: "needs approval before it starts"})
}

func (p *pass) blockOnBudget(t *Task) {
	p.decide(Blocked{Worker: t.ID, Reason: job.ReasonBudget, Detail: p.budgetAdvice()})
}

func (p *pass) start(j JobStarted) {
	label := string(j.Kind)
	if owner := cmp.Or(j.Worker, j.Group); owner != "" {
		label += "-" + owner
	}
	p.started++
	j.ID = job.ID(fmt.Sprintf("%03d-%s", len(p.Jobs)+p.started, label))
	p.decide(j)
}
