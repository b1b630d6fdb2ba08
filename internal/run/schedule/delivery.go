package schedule

import (
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
)

// Delivery is one landing, as far as its work still counts as landed.
type Delivery struct {
	Landing
	// Work is that of the landing's workers, if they changed anything.
	Work []*Task
}

// Deliveries returns what the target should hold, the latest landing first.
func (s *State) Deliveries() []Delivery {
	var deliveries []Delivery
	counted := map[string]bool{}
	for _, landed := range slices.Backward(s.Landings) {
		d := Delivery{Landing: landed.Landing}
		for _, id := range landed.Workers {
			if t := s.Task(id); t != nil && t.Landed() && !counted[id] && len(t.Result().Files) > 0 {
				counted[id], d.Work = true, append(d.Work, t)
			}
		}
		if len(d.Work) > 0 {
			deliveries = append(deliveries, d)
		}
	}
	return deliveries
}

// Proposal returns the change that waits in a pull request, and its workers.
// There are none if the run has pushed nothing, or has moved on since.
func (s *State) Proposal() (job.Change, []*Task) {
	if len(s.Pushed) == 0 {
		return job.Change{}, nil
	}
	accepted, head := s.Accepted()
	if s.Status != StatusProposed && !slices.Contains(s.Pushed, head.Commit) {
		return job.Change{}, nil
	}
	return job.Change{Base: s.Base.Commit, Commit: head.Commit}, accepted
}

// ProposalMerged is the fact that follows from finding the [State.Proposal] in
// the target's commit at. orch has not moved the target, so there is nothing to undo.
func (s *State) ProposalMerged(at Snapshot) Landed {
	accepted, head := s.Accepted()
	return Landed{Landing{From: at.Commit, To: at, Validated: head.Tree, Workers: idsOf(accepted)}}
}

// Lost is landed work that the target no longer holds, as after a reset or a
// revert. It has still passed, and lands again if the run goes on.
type Lost struct {
	Workers []string `json:"workers"`
}

// Describe says what has happened to target.
func (f Lost) Describe(target string) string {
	return target + " no longer holds the work of " + abridge(f.Workers) + ", which had landed"
}

func (f Lost) apply(s *State, _ time.Time) error {
	if s.Status == StatusLanded {
		s.Status, s.Detail = StatusPaused, f.Describe(s.Plan.Target)
	}
	return s.record(f, f.Workers...)
}

func (Lost) change(t *Task) {
	if t.Landed() {
		t.Current().Stage = StageAccepted
	}
}
