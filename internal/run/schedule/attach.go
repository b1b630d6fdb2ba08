package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
)

// While a person is attached to a task, the run keeps its hands off it. What they
// leave on its branch is then adopted like any other fix.

// Attach stops a worker, and keeps it for a person until [Detach].
type Attach struct {
	Worker string `json:"worker"`
}

func (r Attach) grant(s *State) ([]Fact, error) {
	t, err := s.subject(r.Worker, "")
	switch {
	case err != nil:
		return nil, err
	case t.Spec.Branch != "":
		return nil, fmt.Errorf("%s is the branch %s, and has no agent: `orch open %[1]s` checks it out", t.ID, t.Spec.Branch)
	case !t.Spec.Archetype.Writes():
		return nil, fmt.Errorf("%s only reads, so it has no files to work on: `orch tell %[1]s TEXT` reaches it", t.ID)
	case s.Branch(t) == "":
		return nil, fmt.Errorf("%s has not started, so it has no files yet: `orch tell %[1]s TEXT` adds to its brief", t.ID)
	case t.Attached():
		return nil, nil
	}
	return []Fact{Attached{t.ID}}, nil
}

// Attached is a task being kept for a person.
type Attached struct {
	Worker string `json:"worker"`
}

func (f Attached) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (Attached) change(t *Task) {
	t.setStatus(TaskBlocked, job.ReasonAttached, "you have taken it over with `orch attach`")
}

// mustStop reports whether j is to be cancelled: its result is not wanted, a person waits for its files,
// or it is to start again with a wider scope.
func (s *State) mustStop(j *Job) bool {
	t := s.tasks[j.Worker]
	return j.abandoned() || t != nil && t.active == j && (t.Reason == job.ReasonAttached || t.worksInOldScope())
}

// Attached reports whether the task is kept for a person. Giving it up ends that.
func (t *Task) Attached() bool { return slices.ContainsFunc(t.since(endsAttachment), is[Attached]) }

func endsAttachment(f taskFact) bool {
	refused, _ := f.(Refused)
	return refused.GivenUp || is[Detached](f)
}

// Busy reports whether a job makes or reviews the task's work.
func (t *Task) Busy() bool { return t.active != nil }

// holdAttached blocks the attached tasks that something has set going, and reports whether there was one.
func (p *pass) holdAttached() bool {
	for _, t := range p.Tasks {
		if t.Reason != job.ReasonAttached && t.Attached() {
			p.decide(Attached{t.ID})
		}
	}
	return p.decided()
}

// Detach gives a worker back to the run.
type Detach struct {
	Worker string `json:"worker"`
}

func (r Detach) grant(s *State) ([]Fact, error) {
	t := s.Task(r.Worker)
	switch {
	case t == nil:
		return nil, s.NoSuchWorker(r.Worker)
	case !t.Attached():
		return nil, t.notAttached()
	}
	refusal := latest[Refused](t.history)
	lifts := func(f taskFact) bool {
		return resetsAttempts(f) || is[renewed](f) || is[SentBack](f) || is[JobStarted](f) || is[gatesChanged](f)
	}
	failed := refusal.Worker != "" && !refusal.Retry && !slices.ContainsFunc(t.since(is[Refused]), lifts)
	return []Fact{Detached{Worker: t.ID, Failed: failed}}, nil
}

func (t *Task) notAttached() error {
	return fmt.Errorf("%s is no longer kept for you: it is %s", t.ID, t.Status)
}

// Detached is a task being the run's again.
type Detached struct {
	Worker string `json:"worker"`
	// Failed says that its last refusal still holds, unless its branch has moved.
	Failed bool `json:"failed,omitempty"`
}

func (f Detached) apply(s *State, _ time.Time) error {
	s.process.working, s.process.survey = false, nil // so it looks for fixes, as when it began
	return s.record(f, f.Worker)
}

func (f Detached) change(t *Task) {
	t.setStatus(TaskPlanned, "", "")
	if refusal := latest[Refused](t.history); f.Failed {
		t.setStatus(TaskFailed, refusal.Reason, refusal.Detail)
		t.Violations, t.Conflicts = refusal.Violations, refusal.Conflicts
	}
}

// Attachments numbers the times that a person has attached to the task. Coming back before a [Detach] is the same time.
func (t *Task) Attachments() int { return len(where(t.history, endsAttachment)) + 1 }

// DescribeAttached spells out, as a job, what a person gets of t once its branch has been [Opened].
// That stays the same when they come back, since their saved files build on it.
func (s *State) DescribeAttached(t *Task) (job.Job, error) {
	facts := t.since(endsAttachment)
	offers := all[Opened](facts[slices.IndexFunc(facts, is[Attached])+1:])
	if !t.Attached() || len(offers) == 0 {
		return job.Job{}, t.notAttached()
	}
	offer := offers[0]
	j := job.Job{
		ID: job.ID("attach-" + t.ID), Kind: job.Work, Run: s.Run, Attempt: t.Current().Number, Plan: *s.Plan, Worker: t.Spec,
		Target: s.Base.Commit, Start: offer.Commit, Resume: t.Conversation(),
	}
	j.Plan.Workers, j.Resume.Agent = nil, cmp.Or(j.Resume.Agent, t.Spec.Agent)
	j.Briefing.CommitMessage = cmp.Or(t.givenMessage(), t.writtenMessage())
	if t.redoneSince(j.Start) {
		j.Start = t.Result().Commit
	}
	for _, made := range slices.Backward(t.Jobs) {
		if !made.leftOwnFiles() || made.Result.Commit != j.Start {
			continue
		}
		switch {
		case t.startsOnTop():
			j.Start, j.Carry = offer.On, made.Result.Change()
		case !made.Passed(): // every commit is held to the gates, so the person's takes its place
			j.Start, j.Carry = made.Result.Base, made.Result.Change()
		}
		break
	}
	return j, nil
}
