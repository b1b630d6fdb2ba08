package schedule

import (
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
)

// Continues reports whether next is the run's plan, or an edit of it. Otherwise
// it is another piece of work that has taken its place in the same file.
//
// A run that has landed or pushed something asks for more likeness, because
// undo and its pull request would treat the two as one.
func (s *State) Continues(next *plan.Plan) bool {
	stated := s.Plan.Goal != "" && next.Goal != ""
	switch {
	case stated && s.Plan.Goal == next.Goal:
		return true
	case s.LandedAt.IsZero() && len(s.Pushed) == 0:
		return slices.ContainsFunc(next.Workers, func(spec plan.Worker) bool { return s.Task(spec.ID) != nil })
	}
	return !stated && slices.ContainsFunc(mainWorkers(next), s.hasTask)
}

// ReturnsTo reports whether next asks for just what the run's plan did, which
// takes the run up again though another plan has had its file meanwhile.
func (s *State) ReturnsTo(next *plan.Plan) bool {
	return s.Plan.Goal == next.Goal && slices.EqualFunc(s.Plan.Workers, next.Workers, func(a, b plan.Worker) bool {
		return same(briefOf(a), briefOf(b))
	})
}

// Supersedes reports whether the run has started the work of other over, as --fresh does.
func (s *State) Supersedes(other *State) bool {
	generated := s.PlanPath == "" || s.Invoked.Command != ""
	return s.Key == other.Key && s.StartedAt.After(other.StartedAt) && (generated || s.Continues(other.Plan))
}

// mainWorkers returns the builders of p, if it has any. The other kinds are
// often the same from plan to plan.
func mainWorkers(p *plan.Plan) []plan.Worker {
	builders := where(p.Workers, func(t plan.Worker) bool { return t.Archetype == archetypes.Builder })
	if len(builders) == 0 {
		return p.Workers
	}
	return builders
}

// hasTask reports whether the run has a worker for the same task as spec. Its
// command or its scope may have been corrected, but not both.
func (s *State) hasTask(spec plan.Worker) bool {
	t := s.Task(spec.ID)
	if t == nil || t.Spec.Goal != spec.Goal || t.Spec.Branch != spec.Branch {
		return false
	}
	// One that follows up on other workers has another task once they are all others.
	known := func(id string) bool { return slices.Contains(t.Spec.DependsOn, id) }
	if len(t.Spec.DependsOn) > 0 && len(spec.DependsOn) > 0 && !slices.ContainsFunc(spec.DependsOn, known) {
		return false
	}
	return t.Spec.Run == spec.Run || slices.Equal(t.Spec.AllowedArtifacts, spec.AllowedArtifacts)
}
