package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/archetypes"
)

// Group is the candidates for one task, of which at most one merges.
//
// Each candidate is a task of its own. Once one is picked, the others are set
// aside: they keep their work, and leave [State.Tasks], so no rule counts them.
type Group struct {
	ID         string
	Candidates []*Task // in plan order
	// Chosen is nil until one is picked. Pick says by whom, and why.
	Chosen *Task
	Pick   Picked
	// Jobs are those in which an agent was asked to pick.
	Jobs []*Job

	asked PickAsked
}

// Group returns the plan's group with the given id, or nil.
func (s *State) Group(id string) *Group {
	if g := s.groups[id]; g != nil && len(g.Candidates) > 0 {
		return g
	}
	return nil
}

// SetAside reports whether t is a candidate, and another has been picked.
func (t *Task) SetAside() bool { return t.Group != nil && t.Group.Chosen != nil && t.Group.Chosen != t }

// competes reports whether t is a candidate, and none has been picked.
func (t *Task) competes() bool { return t.Group != nil && t.Group.Chosen == nil }

// Contends reports whether t is one of several candidates, of which one may yet be picked.
func (t *Task) Contends() bool { return t.competes() && len(t.Group.survivors()) > 0 }

// DroppedOut reports whether t is a candidate that has not passed, while another still may.
func (t *Task) DroppedOut() bool { return t.lost() && t.Contends() }

// merges reports whether t's work has passed, and is to be merged and built on.
func (t *Task) merges() bool { return t.Status == TaskPassed && !t.competes() }

// outcome is the task that speaks for t: the chosen one, if t is a candidate.
func (t *Task) outcome() *Task {
	if t.SetAside() {
		return t.Group.Chosen
	}
	return t
}

// name is the id by which the plan knows t's task.
func (t *Task) name() string { return cmp.Or(t.Spec.CandidateOf, t.ID) }

// unmet reports whether what depends on t cannot run.
func (t *Task) unmet() bool { return t.outcome().lost() && !t.DroppedOut() }

func (g *Group) survivors() []*Task {
	return where(g.Candidates, func(t *Task) bool { return !t.lost() })
}

// open returns the survivors or, if all have dropped out, all candidates.
func (g *Group) open() []*Task {
	if survivors := g.survivors(); len(survivors) > 0 {
		return survivors
	}
	return g.Candidates
}

// finalists returns the survivors' work once all of it has passed its gates, and nil before that.
func (g *Group) finalists() (work []Input) {
	for _, t := range g.survivors() {
		if t.Status != TaskPassed && !t.AwaitsVerdict() {
			return nil
		}
		work = append(work, Input{Worker: t.ID, Commit: t.output()})
	}
	return work
}

// AwaitsPick reports whether the candidates have finished, and a person is to pick one.
func (g *Group) AwaitsPick() bool {
	return g.Chosen == nil && len(g.asked.Among) > 0 && slices.Equal(g.asked.Among, g.finalists())
}

// Undecided says why no agent has picked, if one was to.
func (g *Group) Undecided() string { return g.asked.Detail }

// oneOfEach returns tasks with a single candidate of each group.
func oneOfEach(tasks []*Task) []*Task {
	return where(tasks, func(t *Task) bool { return !t.competes() || t == t.Group.Candidates[0] })
}

// groupTasks gives each of the plan's tasks its group.
func (s *State) groupTasks() {
	for _, g := range s.Groups {
		g.Candidates = nil
	}
	s.Groups = nil
	for _, t := range s.AllTasks {
		id := t.Spec.CandidateOf
		if id != "" && s.groups[id] == nil {
			s.groups[id] = &Group{ID: id}
		}
		t.Group = s.groups[id]
		if g := t.Group; g != nil {
			if len(g.Candidates) == 0 {
				s.Groups = append(s.Groups, g)
			}
			g.Candidates = append(g.Candidates, t)
		}
	}
}

// listTasks makes the lists that rules walk, which lack the tasks that are set aside.
func (s *State) listTasks() {
	s.Tasks = where(s.AllTasks, func(t *Task) bool { return !t.SetAside() })
	s.order = slices.SortedFunc(slices.Values(s.Tasks), func(a, b *Task) int { return a.rank - b.rank })
	s.byKind = map[archetypes.Archetype][]*Task{}
	for _, t := range s.order {
		s.byKind[t.Spec.Archetype] = append(s.byKind[t.Spec.Archetype], t)
	}
}

// Picked is a candidate being chosen, in place of any that was before.
type Picked struct {
	Worker string `json:"worker"`
	// By is [ByPerson], an agent's name, or "" if there was nothing to choose between.
	By     string `json:"by,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// ByPerson is the [Picked.By] of a person's own pick. No agent can have this name.
const ByPerson = "human"

func (f Picked) apply(s *State, _ time.Time) error {
	t := s.tasks[f.Worker]
	if t == nil || t.Group == nil {
		return fmt.Errorf("no candidate %q", f.Worker)
	}
	t.record(f)
	s.setChosen(t.Group, t, f)
	return nil
}

func (Picked) change(*Task) {}

// Unpicked is a group's pick having lapsed, so that its candidates compete again.
type Unpicked struct {
	Group  string `json:"group"`
	Detail string `json:"detail"`
}

func (f Unpicked) apply(s *State, _ time.Time) error {
	g := s.groups[f.Group]
	if g == nil {
		return fmt.Errorf("no group %q", f.Group)
	}
	s.setChosen(g, nil, Picked{})
	return nil
}

func (s *State) setChosen(g *Group, t *Task, pick Picked) {
	g.Chosen, g.Pick, g.asked = t, pick, PickAsked{}
	s.listTasks()
	s.process.survey = nil
}

// PickAsked is a group waiting for a person to pick among its finished candidates.
type PickAsked struct {
	Group string  `json:"group"`
	Among []Input `json:"among"`
	// Detail says why no agent has picked, if one was to.
	Detail string `json:"detail,omitempty"`
}

func (f PickAsked) apply(s *State, _ time.Time) error {
	g := s.groups[f.Group]
	if g == nil {
		return fmt.Errorf("no group %q", f.Group)
	}
	g.asked = f
	s.process.news++
	return nil
}

// NeedsPerson reports whether a worker is blocked, or a group waits for a pick.
func (s *State) NeedsPerson() bool {
	return slices.ContainsFunc(s.Tasks, (*Task).blocked) || slices.ContainsFunc(s.Groups, (*Group).AwaitsPick)
}

// ShortName is a candidate's id without that of its group.
func ShortName(group, id string) string { return strings.TrimPrefix(id, group+"-") }
