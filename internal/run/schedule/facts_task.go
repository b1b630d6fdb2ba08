package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
)

// taskFact is a fact about one task, or that task's share of a fact about the run.
type taskFact interface{ change(*Task) }

func (t *Task) record(f taskFact) {
	t.history = append(t.history, f)
	f.change(t)
}

// record adds f to the history of each of the named tasks.
func (s *State) record(f taskFact, ids ...string) error {
	return s.each(ids, func(t *Task) { t.record(f) })
}

func (s *State) each(ids []string, change func(*Task)) error {
	for _, id := range ids {
		t := s.tasks[id]
		if t == nil {
			return fmt.Errorf("no worker %q", id)
		}
		change(t)
	}
	return nil
}

// Passed is a worker's work being accepted, subject to merging and validation.
type Passed struct {
	Worker string `json:"worker"`
}

func (f Passed) apply(s *State, _ time.Time) error {
	if t := s.tasks[f.Worker]; t != nil && !t.Current().stands() {
		return errors.New("no work to pass")
	}
	return s.record(f, f.Worker)
}

func (Passed) change(t *Task) {
	t.setStatus(TaskPassed, "", "")
	t.Current().Stage = StageAccepted
}

// Refused is a gate, or a person, saying no to a worker.
type Refused struct {
	Worker     string          `json:"worker"`
	Reason     job.Reason      `json:"reason"`
	Detail     string          `json:"detail"`
	Violations []job.Violation `json:"violations,omitempty"`
	Conflicts  []Conflict      `json:"conflicts,omitempty"`
	Issues     []job.Finding   `json:"issues,omitempty"`
	// Comments are the worker's share of a [SendComments].
	Comments []job.Comment `json:"comments,omitempty"`
	// Retry has the agent work again; without it the task has failed.
	Retry bool `json:"retry,omitempty"`
	// Returned says that the retry is part of the same attempt, in the agent's conversation.
	Returned bool `json:"returned,omitempty"`
	// Afresh says that no later attempt goes on with the agent's conversation.
	Afresh bool `json:"afresh,omitempty"`
	// ByPerson says that a person has asked for the retry.
	ByPerson bool `json:"by_person,omitempty"`
	// GivenUp marks a person's no, which holds until the run has ended.
	GivenUp bool `json:"given_up,omitempty"`
	// FinalReview says that Issues come from the final review, which is to be asked again.
	FinalReview bool `json:"final_review,omitempty"`
	// Also holds the refusals of other workers that are part of the same
	// decision. As events of their own, a crash could keep some and lose others.
	Also []Refused `json:"also,omitempty"`
}

func (f Refused) apply(s *State, at time.Time) error {
	for _, other := range f.Also {
		if err := other.apply(s, at); err != nil {
			return err
		}
	}
	if f.FinalReview {
		maps.DeleteFunc(s.finalReviews, func(_ string, review *Job) bool { return !review.accepted() })
	}
	if s.Status != StatusRunning {
		s.refusedSinceStop = append(s.refusedSinceStop, f.Worker)
	}
	return s.record(f, f.Worker)
}

func (f Refused) change(t *Task) {
	t.endAttempt(StageRefused)
	status := TaskFailed
	if f.Retry {
		status = TaskPlanned
	}
	t.setStatus(status, f.Reason, f.Detail)
	t.Violations, t.Conflicts = f.Violations, f.Conflicts
	t.Feedback = append(t.Feedback, job.Feedback{
		Attempt: t.Current().Number, Executor: t.author(), Feedback: f.Detail, Issues: f.Issues, Limitations: t.Report.Limitations,
	})
}

// Blocked is a task waiting for a person.
type Blocked struct {
	Worker    string     `json:"worker"`
	Reason    job.Reason `json:"reason"`
	Detail    string     `json:"detail"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

func (f Blocked) apply(s *State, _ time.Time) error {
	s.process.news++
	return s.record(f, f.Worker)
}

func (f Blocked) change(t *Task) {
	t.setStatus(TaskBlocked, f.Reason, f.Detail)
	t.Conflicts = f.Conflicts
}

// Skipped is a task that cannot run because a dependency did not pass.
type Skipped struct {
	Worker     string `json:"worker"`
	Dependency string `json:"dependency"`
}

func (f Skipped) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (f Skipped) change(t *Task) {
	t.endAttempt(StageSuperseded)
	t.setStatus(TaskSkipped, job.ReasonDependency, "depends on "+f.Dependency+", which did not pass")
}

// Invalidated sends a task back to the start, at no cost in attempts, because
// what it rested on has changed.
type Invalidated struct {
	Worker string `json:"worker"`
	Detail string `json:"detail"`
}

func (f Invalidated) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (Invalidated) change(t *Task) { t.startOver() }

// Adopted is a commit made outside the run, to be taken through the gates as a
// task's work: the tip of its `branch`, or a person's fix.
type Adopted struct {
	Worker string `json:"worker"`
	Commit string `json:"commit"`
	// Since is an ancestor of Commit that the target has squashed or dropped. Only
	// what follows it is inspected, and that lands as one commit.
	Since string `json:"since,omitempty"`
	// Extends lists the commits of the task's earlier work that Commit holds.
	Extends []string `json:"extends,omitempty"`
	// BuiltOn is the work of other tasks that Commit holds because [Opened] offered it.
	BuiltOn []Input `json:"built_on,omitempty"`
}

func (f Adopted) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (f Adopted) change(t *Task) {
	t.startOver()
	t.branchTip = f.Commit
}

// Opened is a task's branch being handed to a person, at Commit.
type Opened struct {
	Worker string `json:"worker"`
	Commit string `json:"commit"`
	// On is the merge of Inputs, the accepted work before it, which the person may merge in.
	On     string  `json:"on,omitempty"`
	Inputs []Input `json:"inputs,omitempty"`
}

func (f Opened) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (f Opened) change(t *Task) { t.branchTip = cmp.Or(t.branchTip, f.Commit) }

// Answered is the answer to a worker's question.
type Answered struct {
	Worker string     `json:"worker"`
	Answer job.Answer `json:"answer"`
	// By is the controller that answered; empty is a person.
	By string `json:"by,omitempty"`
}

func (f Answered) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (f Answered) change(t *Task) {
	f.Answer.AsVerdict = t.AwaitsVerdict()
	t.Answers = append(t.Answers, f.Answer)
	t.endAttempt(StageSuperseded)
	t.setStatus(TaskPlanned, "", "")
}

// Approved is a person's leave for a task to start or, with Tree, for that tree
// of its work to be merged.
type Approved struct {
	Worker string `json:"worker"`
	Tree   string `json:"tree,omitempty"`
}

func (f Approved) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (Approved) change(t *Task) {
	if t.Status == TaskBlocked && t.Reason == job.ReasonApproval {
		t.setStatus(TaskPlanned, "", "")
	}
}

// One task's share of a fact about the run. These are not stored by themselves.
type (
	// renewed lifts what blocked a task or, if it was lost, gives it its attempts again.
	renewed struct{ wasLost bool }
	// rewritten is a change to what the task asks for.
	rewritten struct{}
	// gatesChanged has the task's work checked again.
	gatesChanged struct{}
	// filesDropped keeps the next attempt from starting with the files of the last.
	filesDropped struct{}
	// reviewerChanged voids the verdicts that were given in a role.
	reviewerChanged struct{ role string }
	// landed is the task's commit having reached the target.
	landed struct{ commit string }
)

func (t *Task) renew() { t.record(renewed{wasLost: t.lost()}) }

func (renewed) change(t *Task) {
	if t.Current().stands() && !t.Work.Passed() {
		t.endAttempt(StageSuperseded)
	}
	t.setStatus(TaskPlanned, "", "")
}

func (rewritten) change(t *Task) {
	t.startOver()
	t.Answers = nil
}

func (gatesChanged) change(t *Task) {
	if t.Work != nil {
		t.renew()
		t.beginAttempt(Attempt{Number: t.Current().Number, Stage: StageCommitted, Inputs: t.Work.Inputs, Change: t.Work.Result.Change()})
	}
}

func (filesDropped) change(*Task) {}

func (f reviewerChanged) change(t *Task) {
	reviewed := slices.ContainsFunc(t.Jobs, func(j *Job) bool { return j.Kind == job.Review && j.Role == f.role })
	if reviewed && t.Current().Stage == StageAccepted {
		t.setStatus(TaskPlanned, "", "")
	}
}

func (landed) change(t *Task) { t.Current().Stage = StageLanded }
