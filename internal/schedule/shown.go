package schedule

import (
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
)

// shown is how far a run had come when it last stopped for a person.
type shown struct {
	jobs  int // how many had been started
	phase archetypes.Phase
}

func (s *State) markShown() { s.shown = shown{len(s.Jobs), s.Phase} }

// withheld ends the detail of a run that has stopped at code which was never shown.
const withheld = " has changed since it was shown, and has not landed: read it, and land again"

// Withheld reports whether the run waits for the person to read new code.
func (s *State) Withheld() bool { return strings.HasSuffix(s.Detail, withheld) }

// unshown returns the workers in c whose code was written in place of what the
// person was shown, or on top of it.
func (s *State) unshown(c chain) []string {
	later := map[*Job]bool{}
	for _, j := range s.Jobs[s.shown.jobs:] {
		later[j] = true
	}
	var ids []string
	for _, l := range c[1:] {
		if l.worker.writtenSince(later, s.shown.phase == archetypes.Synthesize) {
			ids = append(ids, l.worker.ID)
		}
	}
	return ids
}

// writtenSince reports whether the later jobs have changed what w brings. Unless
// the whole result was shown, work that was still to be done is no change.
func (w *Worker) writtenSince(later map[*Job]bool, whole bool) bool {
	if slices.ContainsFunc(w.Jobs, func(j *Job) bool { return later[j] && j.Role == RoleAdjudicator && j.Passed() }) {
		return true
	}
	result := w.Result()
	if len(result.Files) == 0 || w.knownToPerson() {
		return false
	}
	replaces := false
	for _, j := range w.Jobs {
		if later[j] || j.Result == nil || j.Kind != job.Work && j.Kind != job.Check {
			continue
		}
		if j.Result.Tree == result.Tree {
			return false
		}
		replaces = replaces || j.Passed()
	}
	return replaces || whole
}

// ChangedSince reports whether w's work is no longer the tree that the person
// looked at. If they looked at none, it has not.
func (w *Worker) ChangedSince(tree string) bool {
	now := w.Result().Tree
	return tree != "" && now != "" && tree != now && w.Spec.Archetype.Writes() && !w.Landed && !w.knownToPerson()
}

// knownToPerson reports whether the person has approved w's work, or committed
// it themselves to a branch that orch gave them.
func (w *Worker) knownToPerson() bool {
	return w.approvedTree == w.Result().Tree || w.tip != "" && (w.Spec.Branch == "" || len(w.offered) > 0)
}
