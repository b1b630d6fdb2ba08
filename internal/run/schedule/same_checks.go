package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
)

// A worker's verification may be the plan's validate commands, so that a failure goes
// back to its agent. This file keeps those from running twice on one tree.

// verifiesByValidate reports whether validating a tree says all that t's verification would.
func (s *State) verifiesByValidate(t *Task) bool {
	return len(s.Plan.Validate) > 0 && same(s.checksOf(t), s.checksOf(nil))
}

// verifiedBy returns the job in which tree has passed the validate commands as a
// worker's verification, or "". It stands in for the tree's first validation only.
func (s *State) verifiedBy(tree string) job.ID {
	if s.Validation(tree) != nil {
		return ""
	}
	for _, t := range s.order {
		if !t.Work.Passed() || t.Result().Tree != tree || !same(t.Work.checks, s.checksOf(nil)) {
			continue
		}
		if slices.EqualFunc(t.Result().Checks, s.Plan.Validate, func(c job.CheckResult, _ string) bool { return c.Tree == tree }) {
			return t.Work.ID
		}
	}
	return ""
}
