package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// TaskStatus is how a task stands. The worker contract fixes its values.
type TaskStatus string

// The statuses of a task.
const (
	TaskPlanned TaskStatus = "planned"
	TaskRunning TaskStatus = "running"
	TaskPassed  TaskStatus = "passed"
	TaskFailed  TaskStatus = "failed"
	TaskBlocked TaskStatus = "blocked"
	TaskSkipped TaskStatus = "skipped"
)

// Task is what has become of one worker's assignment.
type Task struct {
	ID   string
	Spec plan.Worker
	// Group is nil unless the task is a candidate.
	Group *Group

	Status TaskStatus
	// Reason and Detail say why the task is failed, blocked or skipped, or why it
	// is tried again. For a question, Detail is the question.
	Reason     job.Reason
	Detail     string
	Violations []job.Violation
	Conflicts  []Conflict

	// Attempts has the current attempt last. All before it are over.
	Attempts []*Attempt
	Jobs     []*Job
	Answers  []job.Answer
	Round

	// history is every fact about the task. Rules read it, so that they can change
	// without changing how a journal replays.
	history []taskFact
	// active is the job that makes or reviews the current attempt, if one runs.
	active *Job
	// spares are the jobs that were started to mend a suspect. One joins Jobs when it is [Promoted].
	spares []*Job
	// branchTip is where its branch was last known to be; "" while a job may move it.
	branchTip string
	rank      int    // in the merge order
	retired   bool   // it has left the plan
	added     bool   // by a request, so a changed plan does not retire it
	follows   string // the task that it was added as a follow-up to
}

// Round is what a task has produced since it last started over.
type Round struct {
	// Work is the latest Work or Check job that has ended, or nil.
	Work *Job
	// Report is the latest thing that the worker said.
	Report    job.Report
	Handbacks []job.Report
	Feedback  []job.Feedback
}

// Conflict is a path that did not merge.
type Conflict struct {
	Path string `json:"path"`
	Kind string `json:"kind,omitempty"`
	// With is the worker on the other side, or else the target branch.
	With string `json:"with,omitempty"`
}

// Result is that of Work, or the zero value.
func (t *Task) Result() job.Result {
	if t.Work == nil {
		return job.Result{}
	}
	return *t.Work.Result
}

// Current returns the latest attempt. Before the first, it has no stage and the number 0.
func (t *Task) Current() *Attempt {
	if len(t.Attempts) == 0 {
		return &Attempt{}
	}
	return t.Attempts[len(t.Attempts)-1]
}

// Landed reports whether the task's work is on the target.
func (t *Task) Landed() bool { return t.Current().Stage == StageLanded }

// AwaitsVerdict reports whether the task's finished work waits for a person's review.
func (t *Task) AwaitsVerdict() bool {
	return t.Status == TaskBlocked && t.Reason == job.ReasonApproval && t.Current().stands()
}

// verdictSubject is what a person's verdict belongs to: a writer's tree, or else
// the job that made the report.
func (t *Task) verdictSubject() string {
	if t.Spec.Archetype.Writes() {
		return t.Result().Tree
	}
	return string(t.Work.ID)
}

func (t *Task) settled() bool { return t.Status == TaskPassed || t.lost() }

func (t *Task) blocked() bool { return t.Status == TaskBlocked }

func (t *Task) lost() bool { return t.Status == TaskFailed || t.Status == TaskSkipped }

// output returns the commit that other tasks may build on, or "".
func (t *Task) output() string {
	if a := t.Current(); a.Stage == StageLanded || !t.retired && !t.SetAside() && (a.stands() || a.Stage == StageCommitted) {
		return a.Change.Commit
	}
	return ""
}

// inputs returns the work that the task's status rests on.
func (t *Task) inputs() []Input {
	if a := t.Current(); a.Stage == StageWorking || a.Stage == StageCommitted {
		return a.Inputs
	}
	if t.Work != nil && !t.outdated() {
		return t.Work.Inputs
	}
	return nil
}

func (t *Task) setStatus(status TaskStatus, reason job.Reason, detail string) {
	t.Status, t.Reason, t.Detail = status, reason, detail
	t.Violations, t.Conflicts = nil, nil
	if a := t.Current(); a.Stage == StageAccepted && status != TaskPassed {
		a.Stage = StageFinished
	}
}

// startOver makes the task as if it had never run, but for its history and its answers.
func (t *Task) startOver() {
	t.endAttempt(StageSuperseded)
	t.setStatus(TaskPlanned, "", "")
	t.Round = Round{}
}

// wrote reports whether the task's work changes one of paths.
func (t *Task) wrote(paths ...string) bool {
	return slices.ContainsFunc(t.Result().Files, func(f job.FileChange) bool { return slices.Contains(paths, f.Path) })
}

// where returns the items for which keep is true.
func where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func idsOf(tasks []*Task) []string { return text.Each(tasks, func(t *Task) string { return t.ID }) }
