package schedule

import (
	"slices"

	"github.com/orch/orch/archetypes"
)

// shown is how far a run had come when it last stopped for a person.
type shown struct {
	jobs  int // how many had been started
	phase archetypes.Phase
}

// unshown returns the workers in c whose code was written in place of what the
// person was shown, or on top of it.
func (s *State) unshown(c chain) []string {
	return idsOf(where(c.tasks(), s.shown.lacks))
}

// lacks reports whether later jobs have changed what t brings. Unless the whole
// result was shown, work that was still to be done is no change.
func (s shown) lacks(t *Task) bool {
	if slices.ContainsFunc(t.Jobs, func(j *Job) bool { return j.index >= s.jobs && j.Role == RoleAdjudicator && j.Passed() }) {
		return true
	}
	result := t.Result()
	if len(result.Files) == 0 || t.knownToPerson() {
		return false
	}
	replaces := false
	for _, j := range t.Jobs {
		if j.index >= s.jobs || j.Result == nil || !j.Kind.GatesWork() {
			continue
		}
		if t.HasDiffOf(j.Result.Tree) {
			return false
		}
		replaces = replaces || j.Passed()
	}
	return replaces || s.phase == archetypes.Synthesize
}

// ChangedSince reports whether t's work is no longer that of the tree that the
// person looked at. If they looked at none, it has not.
func (t *Task) ChangedSince(tree string) bool {
	return tree != "" && t.Result().Tree != "" && !t.HasDiffOf(tree) && t.Spec.Archetype.Writes() && !t.Landed() && !t.knownToPerson()
}

// knownToPerson reports whether the person has approved t's work, or committed
// it themselves to a branch that orch gave them.
func (t *Task) knownToPerson() bool {
	if t.approved() || t.Adopted() && (t.Spec.Branch == "" || len(t.Offered()) > 0) {
		return true
	}
	return t.Spec.Branch == "" && slices.ContainsFunc(t.Jobs, func(j *Job) bool {
		return j.Passed() && t.ByHand(j.Result.Commit) && t.HasDiffOf(j.Result.Tree)
	})
}
