package schedule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// Allow adds Patterns to what a worker may write, for the rest of the run and whatever
// its plan comes to say. What is forbidden stays so. Work that was refused for its scope is checked again,
// and an agent that has kept to the narrower one goes on from its files.
type Allow struct {
	Worker   string   `json:"worker"`
	Patterns []string `json:"patterns"`
}

func (r Allow) grant(s *State) ([]Fact, error) {
	t, err := s.subject(r.Worker, "")
	if err != nil {
		return nil, err
	}
	if !t.Spec.Archetype.Writes() {
		return nil, fmt.Errorf("%s is read-only (%s), so it has no scope to widen", t.ID, t.Spec.Archetype)
	}
	for _, pattern := range r.Patterns {
		if err := checkNotForbidden(t, pattern); err != nil {
			return nil, err
		}
	}
	added := where(text.Distinct(r.Patterns), func(pattern string) bool { return !slices.Contains(t.Spec.AllowedArtifacts, pattern) })
	switch {
	case len(r.Patterns) == 0:
		return nil, errors.New("no path is named")
	case len(added) == 0:
		return nil, fmt.Errorf("%s may write %s already", t.ID, text.Paths(r.Patterns, 5))
	}
	facts := []Fact{Allowed{Worker: t.ID, Patterns: added, Recheck: t.active == nil && t.refusedForScope()}}
	told := Told{Workers: []string{t.ID}, Text: "You may now also write " + text.Paths(added, 20) + ". Make any change there that your task needs, and that your scope had ruled out."}
	// An agent in a conversation is held to its scope as it works, so its work shows nothing to check again.
	switch {
	case t.AtWork() && t.active.conversation.ID != "":
		return append(facts, told), nil
	case t.hasPassingWork() && t.conversed():
		return append(facts, told, SentBack{t.ID}), nil
	}
	return facts, nil
}

// worksInOldScope reports whether the task's agent is still refused writes that a person has since allowed.
func (t *Task) worksInOldScope() bool {
	return t.AtWork() && t.active.conversation.ID != "" && t.active.committed == nil && slices.ContainsFunc(t.since(is[JobStarted]), is[Allowed])
}

func checkNotForbidden(t *Task, pattern string) error {
	wanted, err := scope.Compile(pattern)
	if err != nil {
		return err
	}
	for _, forbidden := range t.Spec.ForbiddenArtifacts {
		if compiled, err := scope.Compile(forbidden); err == nil && compiled.Covers(wanted) {
			return fmt.Errorf("%s is forbidden to %s by the pattern %s, which no allowing overrides: take it out of forbidden_artifacts, or change the file yourself",
				text.Path(pattern), t.ID, text.Path(forbidden))
		}
	}
	return nil
}

// refusedForScope reports whether a wider scope could let the task's saved work pass.
func (t *Task) refusedForScope() bool {
	reason := t.Reason
	switch a := t.Current(); {
	case a.stands():
		reason = t.Result().Reason
	case a.Stage == StageRefused && t.Attached():
		reason = latest[Refused](t.history).Reason
	}
	return reason == job.ReasonScope && t.recheckable() && !t.givenUp() && !t.outdated()
}

// heldToOldScope reports whether the task's work has failed for a scope that was widened while it was made.
func (t *Task) heldToOldScope() bool {
	return t.refusedForScope() && slices.ContainsFunc(t.since(is[JobStarted]), is[Allowed])
}

// Allowed is a person having widened a worker's scope.
type Allowed struct {
	Worker   string   `json:"worker"`
	Patterns []string `json:"patterns,omitempty"`
	// Recheck takes the worker's saved work through the gates again.
	Recheck bool `json:"recheck,omitempty"`
}

func (f Allowed) apply(s *State, _ time.Time) error {
	if err := s.record(f, f.Worker); err != nil {
		return err
	}
	s.Plan = s.withAllowed(s.Plan)
	if len(f.Patterns) > 0 {
		s.note(fmt.Sprintf("the scope of %s was widened by `orch allow`: %s", f.Worker, text.Paths(f.Patterns, 20)))
	}
	if !f.Recheck {
		return nil
	}
	clear(s.Barriers)
	maps.DeleteFunc(s.merges, func(_ MergeKey, m *Merge) bool { return m.Worker == f.Worker })
	return s.record(gatesChanged{}, f.Worker)
}

func (f Allowed) change(t *Task) {
	t.Spec.AllowedArtifacts = text.Distinct(t.Spec.AllowedArtifacts, f.Patterns)
}

// Widened returns the patterns that [Allow] has added to the task's scope.
func (t *Task) Widened() (patterns []string) {
	for _, f := range all[Allowed](t.history) {
		patterns = append(patterns, f.Patterns...)
	}
	return patterns
}

// withAllowed returns p with the scopes that requests have widened.
func (s *State) withAllowed(p *plan.Plan) *plan.Plan {
	widened := *p
	widened.Workers = slices.Clone(p.Workers)
	for i, w := range p.Workers {
		if t := s.tasks[w.ID]; t != nil && len(t.Widened()) > 0 {
			widened.Workers[i].AllowedArtifacts = text.Distinct(w.AllowedArtifacts, t.Widened())
		}
	}
	return &widened
}
