package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// tend moves one worker on, if it can move.
func (p *pass) tend(w *Worker, at position) {
	if w.active != nil || w.settled() {
		return
	}
	ready := true
	for _, id := range w.Spec.DependsOn {
		dependency := p.workers[id]
		if dependency.lost() {
			p.decide(Skipped{Worker: w.ID, Dependency: id})
			return
		}
		ready = ready && dependency.Status == WorkerPassed
	}
	switch {
	case w.Status == WorkerBlocked || !ready:
	case w.standing:
		p.judge(w)
	case w.Spec.Approval && !w.approved && w.saved == nil:
		p.decide(Blocked{Worker: w.ID, Reason: job.ReasonApproval, Detail: "needs approval before it starts"})
	case p.hasRoom(w.Spec.Archetype.Writes()):
		p.begin(w, at)
	}
}

func (p *pass) begin(w *Worker, at position) {
	if w.saved != nil {
		p.start(JobStarted{
			Kind: job.Check, Worker: w.ID, Attempt: w.Attempts,
			Start: w.saved.change.Base, Inputs: w.saved.inputs, Subject: w.saved.change,
		})
		return
	}
	from, inputs, known := p.startingPoint(w, at)
	if !known {
		return
	}
	started := JobStarted{Kind: job.Work, Worker: w.ID, Attempt: w.Attempts + 1, Start: from.Commit, Tree: from.Tree, Inputs: inputs}
	switch {
	case w.tip != "" && p.refuseCarrier(w):
		return
	case w.tip != "":
		started.Kind, started.Subject = job.Check, job.Change{Base: cmp.Or(w.since, from.Commit), Commit: w.tip}
	case w.Spec.Agent != "" && !p.affords(w):
		return
	case w.fix != "":
		p.noteDroppedFix(w)
	}
	p.start(started)
}

// noteDroppedFix says that w is about to redo a task that a person had taken over.
func (p *pass) noteDroppedFix(w *Worker) {
	note := fmt.Sprintf("%s does its task again, without your fix; that is kept as commit %.12s", w.ID, w.fix)
	if !slices.Contains(p.Notes, note) {
		p.decide(Noted{note})
	}
}

// judge rules on a worker's finished work.
func (p *pass) judge(w *Worker) {
	switch result := w.Result(); {
	case p.returnStubs(w):
	case result.Outcome == job.Passed && p.earlierRed(w) != nil:
		red := p.earlierRed(w)
		detail := fmt.Sprintf("the same tree failed in attempt %d: %s", red.Attempt, red.Result.Detail)
		p.decide(redAdvice(red), p.refusal(w, Refused{Reason: job.ReasonVerification, Detail: detail}))
	case result.Outcome == job.Passed:
		p.review(w)
	case result.Outcome == job.Failed:
		refused := p.refusal(w, Refused{Reason: result.Reason, Detail: result.Detail, Violations: result.Violations})
		// Asked often enough about the same tree, a validator would say yes.
		if w.Spec.Archetype == archetypes.Validator && result.Report.Type == job.ReportFailed {
			refused.Retry = false
		}
		p.decide(refused)
	case result.Reason == job.ReasonQuestion:
		p.consult(w, cmp.Or(result.Report.Question, result.Detail))
	default:
		p.decide(Blocked{Worker: w.ID, Reason: result.Reason, Detail: result.Detail})
	}
}

// refusal completes r with its worker, and a retry if w has attempts left.
func (s *State) refusal(w *Worker, r Refused) Refused {
	allowed := w.Spec.MaxAttempts
	if s.Plan.BarrierRules.OnFailure == plan.FailureRetry {
		allowed++
	}
	// Redoing the task would throw away what a person committed.
	r.Worker, r.Retry = w.ID, w.tip == "" && w.spent+1 < allowed
	return r
}

// consult lets the controller answer a question before a person is asked.
func (p *pass) consult(w *Worker, question string) {
	controller := p.Plan.ControllerRuntime
	last := w.Jobs[len(w.Jobs)-1]
	asked := last.Kind == job.Consult && !last.ended(job.Interrupted)
	switch {
	case asked && last.Passed() && last.Result.Report.Summary != "":
		p.decide(Answered{Worker: w.ID, By: controller, Answer: job.Answer{Question: question, Answer: last.Result.Report.Summary}})
	case asked || controller == "" || w.consulted >= w.Spec.MaxAttempts || p.overBudget():
		p.decide(Blocked{Worker: w.ID, Reason: job.ReasonQuestion, Detail: question})
	case p.hasRoom(false):
		p.start(JobStarted{Kind: job.Consult, Worker: w.ID, Attempt: w.Attempts, Start: w.Work.Start})
	}
}

// hasRoom reports whether one more job stays within the limits.
func (s *State) hasRoom(writer bool) bool {
	writers := 0
	for _, j := range s.running {
		if j.of == nil && j.Worker != "" && s.workers[j.Worker].Spec.Archetype.Writes() {
			writers++
		}
	}
	return len(s.running) < s.Plan.Budgets.MaxSubagents && (!writer || writers < s.Plan.Budgets.MaxBuilders)
}

func (s *State) overBudget() bool {
	limit := s.Plan.Budgets.MaxCostUSD
	return limit > 0 && s.CostUSD >= limit
}

func (s *State) budgetAdvice() string {
	return fmt.Sprintf("the run has cost $%.2f, which reaches its limit: raise budgets.max_cost_usd", s.CostUSD)
}

// affords reports whether an agent may start for w, and blocks w if not.
func (p *pass) affords(w *Worker) bool {
	if p.overBudget() {
		p.decide(Blocked{Worker: w.ID, Reason: job.ReasonBudget, Detail: p.budgetAdvice()})
	}
	return !p.overBudget()
}

func (p *pass) start(j JobStarted) {
	label := string(j.Kind)
	if j.Worker != "" {
		label += "-" + j.Worker
	}
	j.ID = job.ID(fmt.Sprintf("%03d-%s", len(p.Jobs)+1, label))
	p.decide(j)
}

// invalidate sends back each worker whose footing has gone, and reports
// whether there was one. Dependents start before their dependencies are merged
// and validated; this is what makes that safe.
func (p *pass) invalidate() bool {
	for _, w := range p.order {
		if w.Landed || w.givenUp {
			continue
		}
		if w.Status == WorkerSkipped && !slices.ContainsFunc(w.Spec.DependsOn, func(id string) bool { return p.workers[id].lost() }) {
			p.decide(Invalidated{Worker: w.ID, Detail: "its dependencies run again"})
			continue
		}
		for _, input := range w.inputs() {
			if detail := w.lostFooting(input, p.workers[input.Worker]); detail != "" {
				p.decide(Invalidated{Worker: w.ID, Detail: detail})
				break
			}
		}
	}
	return p.decided()
}

// lostFooting says why w can no longer rest on input, the work of source, or returns "".
func (w *Worker) lostFooting(input Input, source *Worker) string {
	switch {
	case source == nil || source.offers() != input.Commit:
		return "it started from work of " + input.Worker + " that no longer stands"
	case !source.Landed && source.rank > w.rank:
		// Merging w would put source's commit in the history, but not its changes in the tree.
		return "it started from work of " + input.Worker + ", which now merges after it"
	}
	return ""
}

// invalidateReaders sends back the validators and synthesizers that saw
// another merged result than today's, and reports whether there was one.
func (p *pass) invalidateReaders(workers []*Worker, merged chain) bool {
	if len(merged) == 1 {
		return false
	}
	for _, w := range workers {
		if w.Work == nil || w.active != nil || w.Landed || w.givenUp {
			continue
		}
		outdated := w.Work.Tree != merged.head().Tree
		if w.Spec.Archetype.Writes() {
			// A synthesizer's work survives a moved target, but not a new builder.
			seen := w.Work.Inputs
			outdated = len(seen) < len(merged)-1 || !slices.Equal(seen[:len(merged)-1], merged.inputs())
		}
		if outdated {
			p.decide(Invalidated{Worker: w.ID, Detail: "the merged result has changed"})
		}
	}
	return p.decided()
}
