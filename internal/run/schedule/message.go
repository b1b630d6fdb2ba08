package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// A message reaches a worker in the job that runs, or else in the brief of the
// next. Work that was done without it does not stand: it goes back to its agent.

// MaxMessageBytes is the size of the longest message.
const MaxMessageBytes = 32 << 10

// Tell says something to a worker's agent, at no cost in attempts.
type Tell struct {
	Worker string `json:"worker,omitempty"`
	// All, in place of Worker, means every agent whose work is still open.
	All  bool   `json:"all,omitempty"`
	Text string `json:"text"`
}

func (r Tell) grant(s *State) ([]Fact, error) {
	listeners, err := r.Listeners(s)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(r.Text) == "":
		return nil, errors.New("the message is empty")
	case len(r.Text) > MaxMessageBytes:
		return nil, fmt.Errorf("the message is longer than %s: put the text in a file of the repository, and name that", text.Bytes(MaxMessageBytes))
	}
	facts := []Fact{Told{Workers: r.bound(s, listeners), Text: r.Text}}
	// Next would decide this too, but a run at rest would show the work as done until then.
	for _, t := range listeners {
		if t.hasPassingWork() || t.mayBeRevived() {
			facts = append(facts, SentBack{t.ID})
		}
	}
	return facts, nil
}

// bound returns the workers whose work must heed the message. What is said to a task
// binds all of its candidates, since any of them may yet take the place of another.
func (r Tell) bound(s *State, listeners []*Task) []string {
	return idsOf(where(s.AllTasks, func(t *Task) bool {
		standsIn := func(listener *Task) bool {
			return t.Spec.Agent != "" && t.Spec.Competes(&listener.Spec) && (listener.ID != r.Worker || !listener.competes())
		}
		return slices.Contains(listeners, t) || slices.ContainsFunc(listeners, standsIn)
	}))
}

// Listeners returns the tasks that the message would go to.
func (r Tell) Listeners(s *State) ([]*Task, error) {
	if r.All == (r.Worker != "") {
		return nil, errors.New("a message goes either to one worker or to all")
	}
	if t := s.Task(r.Worker); t != nil && t.Landed() && t.checkListens() == nil {
		return nil, fmt.Errorf("%s has landed; `orch run -c %[1]s TEXT` asks for more", t.ID)
	}
	asked, whose := s.Tasks, "run "+s.Run
	if g := s.Group(r.Worker); g != nil && g.Chosen == nil {
		asked, whose = g.open(), g.ID
	} else if !r.All {
		t, err := s.subject(r.Worker, "")
		if err != nil {
			return nil, err
		}
		return []*Task{t}, t.checkListens()
	}
	if err := s.checkOpen(); err != nil {
		return nil, err
	}
	listeners := where(asked, func(t *Task) bool {
		reported := t.Status == TaskPassed && !t.Spec.Archetype.Writes()
		return t.checkListens() == nil && !t.Landed() && !reported
	})
	if len(listeners) == 0 {
		return nil, fmt.Errorf("%s has no agent whose work is still open", whose)
	}
	return listeners, nil
}

func (t *Task) checkListens() error {
	switch {
	case t.Spec.Branch != "":
		return fmt.Errorf("%s is the branch %s, and has no agent to tell: commit the change there", t.ID, t.Spec.Branch)
	case t.Spec.Agent == "":
		return fmt.Errorf("%s runs a command, and has no agent to tell: change its `run` in the plan", t.ID)
	case t.givenUp():
		return fmt.Errorf("%s was given up, and gets no further attempt in this try of the run", t.ID)
	}
	return nil
}

// Told is a message to some workers. Messages are numbered in the order of these facts.
type Told struct {
	Workers []string `json:"workers"`
	Text    string   `json:"text"`
	// Notice marks news from the run itself. It is only for the jobs that are
	// running, and work that has missed it stands.
	Notice bool `json:"notice,omitempty"`
}

func (f Told) apply(s *State, _ time.Time) error {
	s.messages++
	if !f.Notice {
		clear(s.finalReviews)
	}
	message := job.Message{ID: job.MessageID("m" + strconv.Itoa(s.messages)), Text: f.Text, Notice: f.Notice}
	return s.record(told{Message: message, jobs: len(s.Jobs)}, f.Workers...)
}

// told is one task's share of a [Told].
type told struct {
	job.Message
	// jobs is how many the run had started by then.
	jobs int
}

func (told) change(*Task) {}

// inBriefOf reports whether j began with the message.
func (m told) inBriefOf(j *Job) bool { return !m.Notice && m.jobs <= j.index }

// reached reports whether the agent of j is known to have got the message.
func (m told) reached(j *Job) bool {
	return j.Kind == job.Work && (slices.Contains(j.delivered, m.ID) || m.inBriefOf(j) && (j.Passed() || j.committed != nil))
}

// notice tells the running agent of t something, unless it has been told that before.
func (p *pass) notice(t *Task, words string) {
	if t.AtWork() && !slices.ContainsFunc(all[told](t.history), func(m told) bool { return m.Text == words }) {
		p.decide(Told{Workers: []string{t.ID}, Text: words, Notice: true})
	}
}

// PassOn gives a message to a running job. It has no fact of its own: the job may tell of [Delivered].
type PassOn struct {
	Job     job.ID
	Message job.Message
}

func (PassOn) effect() {}

// Delivered is the agent of a job having got a message.
type Delivered struct {
	Job     job.ID        `json:"job"`
	Message job.MessageID `json:"message"`
}

func (f Delivered) apply(s *State, _ time.Time) error {
	j := s.jobs[f.Job]
	if j == nil {
		return fmt.Errorf("no job %q", f.Job)
	}
	j.delivered = append(j.delivered, f.Message)
	return nil
}

// SentBack returns a task to its agent, with its files, for a message that it has not had.
type SentBack struct {
	Worker string `json:"worker"`
}

func (f SentBack) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (SentBack) change(t *Task) {
	t.endAttempt(StageSuperseded)
	t.setStatus(TaskPlanned, "", "")
}

// Message is something that a person has told a worker.
type Message struct {
	job.Message
	// Delivered says that the worker's agent has got it.
	Delivered bool `json:"delivered"`
}

// Messages returns what a person has told the task, oldest first.
func (t *Task) Messages() []Message {
	return text.Each(t.said(), func(m told) Message { return Message{Message: m.Message, Delivered: t.got(m)} })
}

// FirstDelivery returns the message that f is about if the task's agent has got it in no other job,
// and otherwise the zero value.
func (t *Task) FirstDelivery(f Delivered) job.Message {
	for _, m := range t.said() {
		if jobs := where(t.Jobs, m.reached); m.ID == f.Message && len(jobs) == 1 && jobs[0].ID == f.Job {
			return m.Message
		}
	}
	return job.Message{}
}

// said returns the task's messages, less the notices.
func (t *Task) said() []told {
	return slices.DeleteFunc(all[told](t.history), func(m told) bool { return m.Notice })
}

func (t *Task) got(m told) bool { return slices.ContainsFunc(t.Jobs, m.reached) }

// AtWork reports whether the task's agent works on an attempt that still counts.
func (t *Task) AtWork() bool {
	return t.active != nil && t.active.Kind == job.Work && t.Status == TaskRunning && !t.active.abandoned() && t.Spec.Agent != ""
}

// passOnMessages gives each running agent what has been said since it began.
func (p *pass) passOnMessages() {
	for _, j := range p.running {
		t := p.tasks[j.Worker]
		if t == nil || t.active != j || !t.AtWork() {
			continue
		}
		for _, m := range all[told](t.history) {
			if m.jobs > j.index && !m.reached(j) {
				p.want(PassOn{Job: j.ID, Message: m.Message})
			}
		}
	}
}

// sendBackUntold sends back each task that has ended without a message, and reports whether there was one.
func (p *pass) sendBackUntold() bool {
	if p.messages == 0 {
		return false
	}
	for _, t := range p.Tasks {
		if t.checkListens() != nil {
			continue
		}
		missed := t.hasPassingWork() && slices.ContainsFunc(t.said(), t.workLacks)
		untried := t.mayBeRevived() && !t.DroppedOut() && slices.ContainsFunc(t.said(), t.untried)
		if missed || untried {
			p.decide(SentBack{t.ID})
		}
	}
	return p.decided()
}

// hasPassingWork reports whether the task has work that is on its way to landing.
func (t *Task) hasPassingWork() bool {
	return t.Current().stands() && t.Work.Passed() && !t.Landed() && !t.Attached()
}

// mayBeRevived reports whether the task has failed in a way that a message lifts.
func (t *Task) mayBeRevived() bool { return t.Status == TaskFailed && !t.givenUp() }

// workLacks reports whether the task's work was done without m.
func (t *Task) workLacks(m told) bool {
	if maker := t.maker(); maker.Kind == job.Work {
		return !m.reached(maker)
	}
	return !t.got(m) // a person has finished it
}

// untried reports whether no job has been given m.
func (t *Task) untried(m told) bool {
	return !t.got(m) && !slices.ContainsFunc(t.Jobs, func(j *Job) bool { return j.Kind == job.Work && m.inBriefOf(j) })
}

// maker returns the first job that had the task's work, however often that has been replayed or checked since.
func (t *Task) maker() *Job {
	j := t.Work
	for _, earlier := range slices.Backward(t.Jobs) {
		if j.Kind != job.Check || earlier.index >= j.index || earlier.Result == nil || !earlier.Kind.GatesWork() {
			continue
		}
		if earlier.Result.Commit == j.Subject.Commit || j.Replays != "" && earlier.Result.Tree == j.Replays {
			j = earlier
		}
	}
	return j
}

// messagesFor returns what was said before j began: to its task, to all of the
// candidates that it picks among or, for the final review, to any task.
func (s *State) messagesFor(j *Job) []job.Message {
	var messages []job.Message
	for _, t := range s.Tasks {
		for _, m := range t.said() {
			switch {
			case !m.inBriefOf(j) && !slices.Contains(j.delivered, m.ID): // a job that outlives a crash may have to start over
			case t.ID == j.Worker:
				messages = append(messages, m.Message)
			case j.Group != "" && t.ID == j.Inputs[0].Worker && s.toldToAll(j.Inputs, m):
				messages = append(messages, m.Message)
			case j.Worker == "" && j.Kind == job.Review && t.Status == TaskPassed:
				messages = append(messages, job.Message{ID: m.ID, Text: "to " + t.ID + ": " + m.Text})
			}
		}
	}
	return messages
}

func (s *State) toldToAll(work []Input, m told) bool {
	return !slices.ContainsFunc(work, func(input Input) bool { return !slices.Contains(s.tasks[input.Worker].said(), m) })
}
