package schedule

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// Resume decides how a new process takes the run up. With retry, workers that
// did not pass get their attempts anew.
//
// A crash is no request to try again: the run goes on as if undisturbed.
func (s *State) Resume(retry bool) Resumed {
	retry = retry && s.Status != StatusRunning
	ended := slices.Contains([]Status{StatusBlocked, StatusLanded, StatusProposed, StatusAborted}, s.Status)
	resumed := Resumed{Retry: retry && ended}
	if resumed.Retry {
		resumed.Red = s.redTrees()
	}
	for _, w := range s.Workers {
		// These verdicts rest on the other workers, and hold until the run ends.
		holds := w.givenUp || w.Reason == job.ReasonConflict || w.Reason == job.ReasonValidation
		// An agent's usage limit lifts by itself.
		paused := w.Status == WorkerBlocked && w.Reason == job.ReasonAgent
		if paused || retry && w.Status == WorkerFailed && (ended && !w.unheeded || !holds) {
			resumed.Renewed = append(resumed.Renewed, w.ID)
		}
	}
	return resumed
}

// Replan works out what a change to plan next outdates. It reports false if
// the plans are the same.
func (s *State) Replan(next *plan.Plan) (Replanned, bool) {
	if same(s.Plan, next) {
		return Replanned{}, false
	}
	old := s.Plan
	change := Replanned{Plan: next, Revalidate: !slices.Equal(old.Validate, next.Validate) || !same(old.Worktrees, next.Worktrees)}
	change.Rereview = changedReviewers(old, next)
	sharedBrief := old.Goal == next.Goal && old.Design == next.Design && slices.Equal(old.Constraints, next.Constraints)
	costRaised := old.Budgets.MaxCostUSD > 0 && (next.Budgets.MaxCostUSD == 0 || next.Budgets.MaxCostUSD > old.Budgets.MaxCostUSD)
	raised := costRaised || next.Budgets.MaxSteps > old.Budgets.MaxSteps

	specs, rerun := map[string]plan.Worker{}, map[string]bool{}
	for _, spec := range next.Workers {
		specs[spec.ID] = spec
	}
	for _, id := range next.MergeOrder() {
		spec, w := specs[id], s.workers[id]
		// It may have replaced a file that it could not see, and that a retry would now inherit.
		if w != nil && w.Result().Reason == job.ReasonScope && !slices.Equal(old.Worktrees.Sparse, next.Worktrees.Sparse) {
			change.Afresh = append(change.Afresh, id)
		}
		switch {
		case w == nil:
		case w.Landed && spec.Branch != "" && spec.Branch == w.Spec.Branch: // only a new commit gives it more to land
		case w.retired && !w.Landed, !same(briefOf(w.Spec), briefOf(spec)), !sharedBrief && spec.Branch == "",
			slices.ContainsFunc(spec.DependsOn, func(id string) bool { return rerun[id] }):
			rerun[id] = true
			change.Rerun = append(change.Rerun, id)
		case w.recheckable() && (!slices.EqualFunc(gatesOf(w.Spec), gatesOf(spec), slices.Equal) || change.Revalidate && w.Reason == job.ReasonValidation):
			change.Recheck = append(change.Recheck, id)
		case w.Status == WorkerBlocked && (w.Reason == job.ReasonBudget && raised || w.Reason == job.ReasonApproval || w.Reason == job.ReasonConflict):
			change.Unblock = append(change.Unblock, id)
		}
	}
	return change, true
}

// changedReviewers returns the roles that next gives another command.
func changedReviewers(old, next *plan.Plan) []string {
	roles := slices.AppendSeq(slices.Collect(maps.Keys(old.Reviewers)), maps.Keys(next.Reviewers))
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return old.Reviewers[role].Run == next.Reviewers[role].Run })
}

// recheckable reports whether w has finished work that only scope,
// verification or validate could hold against it.
func (w *Worker) recheckable() bool {
	result := w.Result()
	if w.Landed || result.Commit == "" || !w.Spec.Archetype.Writes() {
		return false
	}
	refusedByGate := result.Outcome == job.Failed && (len(result.Violations) > 0 || len(result.Checks) > 0)
	return refusedByGate || w.Work.Passed() && (w.standing || w.Reason == job.ReasonValidation || w.Reason == job.ReasonScope)
}

// briefOf keeps the parts of a worker that decide what it writes.
func briefOf(w plan.Worker) plan.Worker {
	if w.Archetype.Writes() { // the others leave no work that could be checked again
		w.Verification = nil
	}
	w.AllowedArtifacts, w.ForbiddenArtifacts, w.Review = nil, nil, nil
	w.MaxAttempts, w.Timeout, w.Approval, w.AllowEmpty, w.ReviewRequired = 0, 0, false, false, false
	if w.Agent != "" {
		w.Agent = "any" // work that passed is not redone for a change of agent
	}
	return w
}

// gatesOf keeps the parts of a worker that decide whether its work passes.
func gatesOf(w plan.Worker) [][]string {
	return [][]string{w.AllowedArtifacts, w.ForbiddenArtifacts, w.Verification, w.Review}
}

// same compares values as the journal stores them.
func same[T any](a, b T) bool {
	// A plan holds nothing that cannot be encoded.
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

// Done reports whether everything in the plan has landed.
func (s *State) Done() bool {
	return s.Status == StatusLanded && !slices.ContainsFunc(s.Workers, func(w *Worker) bool {
		return w.Status != WorkerPassed || w.Spec.Archetype.Writes() && !w.Landed
	})
}
