package schedule

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// WithAdded returns next with the tasks that requests have added, as far as it has what
// they depend on, and with the scopes that they have widened.
func (s *State) WithAdded(next *plan.Plan) *plan.Plan {
	next = s.withAllowed(next)
	if s.process.DropAdded {
		return next
	}
	whole := *next
	lacks := func(id string) bool {
		return !slices.ContainsFunc(whole.Workers, func(w plan.Worker) bool { return w.ID == id })
	}
	for _, t := range s.AllTasks {
		if t.added && lacks(t.ID) && !slices.ContainsFunc(t.Spec.DependsOn, lacks) {
			whole.Workers = append(slices.Clip(whole.Workers), t.Spec)
		}
	}
	return &whole
}

// replan works out what a change to plan next outdates.
func (s *State) replan(next *plan.Plan) Replanned {
	next = s.WithAdded(next)
	old := s.Plan
	change := Replanned{Plan: next, Revalidate: !slices.Equal(old.Validate, next.Validate) || !same(old.Worktrees, next.Worktrees)}
	change.Rereview = changedReviewers(old, next)
	sharedBrief := old.Goal == next.Goal && old.Design == next.Design && slices.Equal(old.Constraints, next.Constraints)
	raised := budgetRaised(old.Budgets, next.Budgets)

	specs, rerun := map[string]plan.Worker{}, map[string]bool{}
	for _, spec := range next.Workers {
		specs[spec.ID] = spec
	}
	for _, id := range next.MergeOrder() {
		spec, t := specs[id], s.tasks[id]
		if t == nil {
			continue
		}
		startChanged := !slices.Equal(t.Spec.DependsOn, spec.DependsOn) || slices.ContainsFunc(spec.DependsOn, func(id string) bool { return rerun[id] })
		// It may have replaced a file that it could not see, and that a retry would now inherit.
		if t.Result().Reason == job.ReasonScope && !slices.Equal(old.Worktrees.Sparse, next.Worktrees.Sparse) {
			change.Afresh = append(change.Afresh, id)
		}
		switch {
		case t.Landed() && spec.Branch != "" && spec.Branch == t.Spec.Branch: // only a new commit gives it more to land
		case t.retired && !t.Landed(), !t.staysTheSame(spec), !sharedBrief && spec.Branch == "", startChanged && (t.Landed() || !t.keepsWork()):
			rerun[id], change.Rerun = true, append(change.Rerun, id)
		case startChanged:
			rerun[id], change.Replay = true, append(change.Replay, id)
		case t.recheckable() && (!slices.EqualFunc(gatesOf(t.Spec), gatesOf(spec), slices.Equal) || change.Revalidate && t.Reason == job.ReasonValidation):
			change.Recheck = append(change.Recheck, id)
		case t.Status == TaskBlocked && (t.Reason == job.ReasonBudget && raised || t.Reason == job.ReasonApproval || t.Reason == job.ReasonConflict):
			change.Unblock = append(change.Unblock, id)
		}
	}
	return change
}

func budgetRaised(old, next plan.Budgets) bool {
	costRaised := old.MaxCostUSD > 0 && (next.MaxCostUSD == 0 || next.MaxCostUSD > old.MaxCostUSD)
	return costRaised || next.MaxSteps > old.MaxSteps
}

// changedReviewers returns the roles that next gives another command.
func changedReviewers(old, next *plan.Plan) []string {
	roles := slices.AppendSeq(slices.Collect(maps.Keys(old.Reviewers)), maps.Keys(next.Reviewers))
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return old.Reviewers[role].Run == next.Reviewers[role].Run })
}

// recheckable reports whether t has finished work that only scope,
// verification or validate could hold against it.
func (t *Task) recheckable() bool {
	result := t.Result()
	if t.Landed() || result.Commit == "" || !t.Spec.Archetype.Writes() {
		return false
	}
	refusedByGate := result.Outcome == job.Failed && (len(result.Violations) > 0 || len(result.Checks) > 0)
	return refusedByGate || t.Work.Passed() && (t.Current().stands() || t.Reason == job.ReasonValidation || t.Reason == job.ReasonScope)
}

// sameTask reports whether a and b ask for the same, whatever they depend on.
func sameTask(a, b plan.Worker) bool {
	a.DependsOn = b.DependsOn
	return same(briefOf(a), briefOf(b))
}

// briefOf keeps the parts of a worker that decide what it writes.
func briefOf(t plan.Worker) plan.Worker {
	if t.Archetype.Writes() { // the others leave no work that could be checked again
		t.Verification = nil
	}
	t.AllowedArtifacts, t.ForbiddenArtifacts, t.Review = nil, nil, nil
	t.MaxAttempts, t.Timeout, t.Approval, t.AllowEmpty, t.ReviewRequired = 0, 0, false, false, false
	t.Pick = ""
	if t.Agent != "" {
		t.Agent = "any" // work that passed is not redone for a change of agent
	}
	return t
}

// gatesOf keeps the parts of a worker that decide whether its work passes.
func gatesOf(t plan.Worker) [][]string {
	return [][]string{t.AllowedArtifacts, t.ForbiddenArtifacts, t.Verification, t.Review}
}

// same compares values as the journal stores them.
func same[T any](a, b T) bool {
	// A plan holds nothing that cannot be encoded.
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
