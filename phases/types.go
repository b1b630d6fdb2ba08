package phases

import (
	"time"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

type (
	// Status is how a run stands, with the fields of `orch status --json`.
	Status = report.Status
	// WorkerStatus is one worker in a [Status].
	WorkerStatus = report.WorkerStatus
	// GroupStatus is the candidates for one task in a [Status].
	GroupStatus = report.GroupStatus

	// Request is what [Handle.Send] takes: a value of one of the types from here to [AddTasks].
	Request = schedule.Request
	// Tell says Text to the agent of Worker, or to All. [WorkerStatus] shows whether it was delivered.
	Tell = schedule.Tell
	// Answer replies with Text to the question of Worker.
	Answer = schedule.Answer
	// Approve lets Worker start, or its work merge. With Tree, only if the work is still that tree.
	Approve = schedule.Approve
	// Revise sends the work of Worker back with Text, for another attempt.
	Revise = schedule.Revise
	// Reject is [Revise] with no further attempt.
	Reject = schedule.Reject
	// Pick chooses Worker among the candidates for its task. Tree is as in [Approve].
	Pick = schedule.Pick
	// Abort gives up Worker or, with none named, the run.
	Abort = schedule.Abort
	// AddTasks adds Workers to the run.
	AddTasks = schedule.AddTasks
	// Worker has the keys of a plan's worker. Those that are zero come from the run's plan.
	Worker = plan.Worker
	// PullRequest has the keys of a plan's pull_request.
	PullRequest = plan.PullRequest
	// Duration is the type of a worker's Timeout.
	Duration = plan.Duration

	// Fact is what an [Event] tells. Those that a program is most likely to act on follow.
	Fact = schedule.Fact
	// TasksAdded is an [AddTasks] having been granted.
	TasksAdded = schedule.TasksAdded
	// Passed is a worker's work being accepted, subject to merging and validation.
	Passed = schedule.Passed
	// Refused is a gate, or a person, saying no to a worker.
	Refused = schedule.Refused
	// Blocked is a worker waiting for a person.
	Blocked = schedule.Blocked
	// PickAsked is the candidates for a task waiting for a [Pick].
	PickAsked = schedule.PickAsked
	// Picked is a candidate having been chosen.
	Picked = schedule.Picked
	// Stopped is the run coming to rest without landing.
	Stopped = schedule.Stopped
	// Landed is work having reached the target.
	Landed = schedule.Landed
	// Proposed is work having gone to a pull request.
	Proposed = schedule.Proposed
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
