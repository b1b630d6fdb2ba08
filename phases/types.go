package phases

import (
	"time"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// Status is how a run and its workers stand, with the fields of `orch status --json`.
type (
	Status       = report.Status
	WorkerStatus = report.WorkerStatus
)

// Request is what [Handle.Send] takes: a value of one of the other types here.
type (
	Request  = schedule.Request
	Answer   = schedule.Answer
	Approve  = schedule.Approve
	Revise   = schedule.Revise
	Reject   = schedule.Reject
	Abort    = schedule.Abort
	AddTasks = schedule.AddTasks
)

// Worker is what [AddTasks] adds, with the keys that it has in a plan. Those that
// are zero come from the run's plan.
type (
	Worker   = plan.Worker
	Duration = plan.Duration
)

// Fact is what an [Event] tells. The other types here are the facts that a program is most likely to act on.
type (
	Fact       = schedule.Fact
	TasksAdded = schedule.TasksAdded
	JobStarted = schedule.JobStarted
	Passed     = schedule.Passed
	Refused    = schedule.Refused
	Blocked    = schedule.Blocked
	Stopped    = schedule.Stopped
	Landed     = schedule.Landed
	Proposed   = schedule.Proposed
)

// Event is one entry of a run's journal.
type Event struct {
	RunID string
	Time  time.Time
	// Type is the entry's `type`, such as "job_started", and Fact its other fields.
	Type string
	Fact Fact
	// Text is a line for a person; "" if the event is not worth one.
	Text string
	// JSON is the entry as the journal holds it.
	JSON []byte
}

// newEvent describes an event that has just been applied to run.
func newEvent(run *store.Run, e schedule.Event, line []byte) Event {
	return Event{RunID: run.ID, Time: e.Time, Type: e.Type(), Fact: e.Fact, Text: report.EventLine(run.State, e), JSON: line}
}
