package schedule

import (
	"cmp"
	"time"

	"github.com/orch/orch/internal/job"
)

// This file holds what a run and its target's queue tell each other.

// Offer is what a run that is ready to land tells the queue.
type Offer struct {
	// Alone says that the run shares no check and no landing with others.
	Alone bool `json:"alone,omitempty"`
	// Head is the run's work merged onto the commit Onto. It is empty if that merge is not clean.
	Onto string   `json:"onto,omitempty"`
	Head Snapshot `json:"head,omitzero"`
	// Checking says that the run has a check under way.
	Checking bool `json:"checking,omitempty"`
	// Ready is the commit that the run agrees to land in, as its journal announces.
	Ready string `json:"ready,omitempty"`
}

// Turn is what the queue asks of a run. With nothing but a Place, the run waits.
type Turn struct {
	// Place counts from 1.
	Place int `json:"place"`
	// Own leaves the target to this run: it checks, blames and lands as if there were no queue.
	Own bool `json:"own,omitempty"`
	// Onto is what to merge the work onto: the target, with the work that is ahead.
	Onto Snapshot `json:"onto,omitzero"`
	// Check is a batch to run the validate commands on.
	Check Snapshot `json:"check,omitzero"`
	// Land is the batch that holds the work and has passed. It lands once all its runs are ready.
	Land Snapshot `json:"land,omitzero"`
}

// JobRef names a job of any run.
type JobRef struct {
	Run string `json:"run"`
	Job job.ID `json:"job"`
}

// Verdict is how a Validate job has ended.
type Verdict struct {
	By     JobRef     `json:"by"`
	Tree   string     `json:"tree"`
	Result job.Result `json:"result"`
	// StaysRed says that the tree has failed for good.
	StaysRed bool `json:"stays_red,omitempty"`
}

// Green reports whether the tree may land with no more questions.
func (v Verdict) Green() bool { return v.Result.Outcome == job.Passed && v.Result.Dispute == nil }

// Verdicts returns what the run knows of trees under its validate commands.
func (s *State) Verdicts() []Verdict {
	var verdicts []Verdict
	for _, j := range s.Jobs {
		if j.Kind != job.Validate || j != s.Validation(j.Tree) && !j.disputesBatch() {
			continue
		}
		result := *j.Result
		result.Notes = nil
		verdicts = append(verdicts, Verdict{By: cmp.Or(j.SharedBy, JobRef{s.Run, j.ID}), Tree: j.Tree, Result: result, StaysRed: s.staysRed(j)})
	}
	return verdicts
}

// disputesBatch reports whether j passed a batch only by scripts that the batch
// changes. Any of its runs may have done that, so it is no verdict on this one.
func (j *Job) disputesBatch() bool {
	return j.Purpose == PurposeBatch && j.Passed() && j.Result.Dispute != nil
}

type (
	// VisitQueue joins the queue or updates the run's entry, and serves the queue.
	// Jobs is how many the run has started. Its fact is [QueueVisited].
	VisitQueue struct {
		Offer Offer
		Jobs  int
	}
	// AwaitQueue ends when the run's turn may have changed. Its fact is [QueueStirred].
	AwaitQueue struct{}
	// SettleBatch makes sure that nobody lands the announced batch for this run any
	// more, and finds out whether somebody has. Its fact is [BatchSettled].
	SettleBatch struct{}
	// LeaveQueue takes the run out of the queue. Its fact is [QueueLeft].
	LeaveQueue struct{}
)

func (AwaitQueue) background() {}

func (VisitQueue) effect()  {}
func (AwaitQueue) effect()  {}
func (SettleBatch) effect() {}
func (LeaveQueue) effect()  {}

// The facts of the queue that are not [Stored].
var _ = []Fact{QueueVisited{}, QueueStirred{}, BatchSettled{}, QueueLeft{}}

// membership is what a process knows of its target's queue.
type membership struct {
	QueueVisited
	joined bool
	// current says that nothing has stirred since the visit.
	current bool
	settled *BatchSettled
}

// QueueVisited is the queue's answer to a [VisitQueue].
type QueueVisited struct {
	VisitQueue
	Turn Turn
	// Tip is where the target is; "" if it is gone.
	Tip string
	// Verdicts are those of all runs in the queue that hold for this one.
	Verdicts []Verdict
}

func (f QueueVisited) apply(s *State, _ time.Time) error {
	before := s.process.queue
	if f.Turn.Own && !before.Turn.Own || f.Turn.Onto.Commit != "" {
		s.process.Target = f.Tip
	}
	if before.joined && f.Turn != before.Turn {
		s.process.survey = nil // a person may have been at work meanwhile
	}
	s.process.queue = membership{QueueVisited: f, joined: true, current: true}
	return nil
}

// QueueStirred says that the run's turn may have changed.
type QueueStirred struct{}

func (QueueStirred) apply(s *State, _ time.Time) error {
	s.process.queue.current = false
	return nil
}

// BatchSettled says whether the target holds the work that was to land with a batch.
type BatchSettled struct{ Arrived bool }

func (f BatchSettled) apply(s *State, _ time.Time) error {
	s.process.queue.settled, s.process.queue.current = &f, false
	return nil
}

// QueueLeft is the run being out of the queue.
type QueueLeft struct{}

func (QueueLeft) apply(s *State, _ time.Time) error {
	s.process.queue = membership{}
	return nil
}

// Queued is the place at which the run waits for others, or 0 once it no longer does.
type Queued struct {
	Place int `json:"place"`
}

func (f Queued) apply(s *State, _ time.Time) error {
	s.Place = f.Place
	return nil
}
