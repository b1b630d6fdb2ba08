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
	Work []*Worker
}

// Deliveries returns what the target should hold, the latest landing first.
func (s *State) Deliveries() []Delivery {
	var deliveries []Delivery
	counted := map[string]bool{}
	for _, landed := range slices.Backward(s.Landings) {
		d := Delivery{Landing: landed.Landing}
		for _, id := range landed.Workers {
			if w := s.Worker(id); w != nil && w.Landed && !counted[id] && len(w.Result().Files) > 0 {
				counted[id], d.Work = true, append(d.Work, w)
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
func (s *State) Proposal() (job.Change, []*Worker) {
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
	landing := Landing{From: at.Commit, To: at, Validated: head.Tree}
	for _, w := range accepted {
		landing.Workers = append(landing.Workers, w.ID)
	}
	return Landed{landing}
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
	return s.withWorkers(f.Workers, func(w *Worker) { w.Landed, w.landedWork, w.lostWork = false, "", w.landedWork })
}
