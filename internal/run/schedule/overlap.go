package schedule

import (
	"slices"
	"time"

	"github.com/orch/orch/internal/text"
)

// Overlapped lists all the paths in which workers have conflicted with each other
// so far. The run has one note of them.
type Overlapped struct {
	Paths []string `json:"paths"`
}

func (f Overlapped) apply(s *State, _ time.Time) error {
	earlier := s.overlap.Note()
	s.Notes = slices.DeleteFunc(s.Notes, func(note string) bool { return note == earlier })
	s.overlap = f
	s.note(f.Note())
	return nil
}

// Note is the warning.
func (f Overlapped) Note() string {
	return "workers that do not depend on each other conflicted in " + text.Paths(f.Paths, 10) + "; narrower scopes or depends_on would avoid that"
}

// noteOverlap warns of the paths in which t conflicts with a worker in c. Of two
// adopted branches it says nothing, since no plan can keep those apart.
func (p *pass) noteOverlap(t *Task, c chain, key MergeKey) {
	m := p.merges[key]
	if m == nil || len(m.Conflicts) == 0 {
		return
	}
	paths := slices.Clone(p.overlap.Paths)
	for _, conflict := range p.attribute(m.Conflicts, c) {
		other := p.Task(conflict.With)
		if other == nil || other.Spec.Branch != "" && t.Spec.Branch != "" || slices.Contains(workersOf(t.Work.Inputs), other.ID) {
			continue
		}
		paths = append(paths, conflict.Path)
	}
	slices.Sort(paths)
	if paths = slices.Compact(paths); len(paths) > len(p.overlap.Paths) {
		p.decide(Overlapped{paths})
	}
}
