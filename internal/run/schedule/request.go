package schedule

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// Request is something that a person or a program asks of a run, live or not.
type Request interface {
	grant(*State) ([]Fact, error)
}

// Grant returns the facts that a request amounts to, or why it does not apply.
func (s *State) Grant(r Request) ([]Fact, error) { return r.grant(s) }

// Consider is [State.Grant] for a request whose sender no longer listens: one that does not apply leaves a note.
func (s *State) Consider(r Request) []Fact {
	facts, err := s.Grant(r)
	if err != nil {
		return []Fact{Dropped(err)}
	}
	return facts
}

// Dropped is the note for a request that could not be granted, or read.
func Dropped(err error) Noted { return Noted{"a request was dropped: " + err.Error()} }

var requests = sync.OnceValue(func() typeSet[Request] {
	return newTypeSet(map[string]Request{
		"answer": Answer{}, "approve": Approve{}, "revise": Revise{}, "reject": Reject{},
		"open": Open{}, "abort": Abort{}, "add_tasks": AddTasks{}, "allow": Allow{},
		"tell": Tell{}, "attach": Attach{}, "detach": Detach{}, "pick": Pick{},
		"send_comments": SendComments{},
	})
})

type requestHeader struct {
	Verb string `json:"verb"`
}

// MarshalRequest returns the form in which a run's inbox stores r.
func MarshalRequest(r Request) ([]byte, error) {
	return marshalBoth(requestHeader{requests().nameOf(r)}, r)
}

// UnmarshalRequest reads what [MarshalRequest] wrote.
func UnmarshalRequest(data []byte) (Request, error) {
	var header requestHeader
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, err
	}
	r, _, err := requests().decode(header.Verb, data)
	return r, err
}

// checkOpen fails if the run can take no more requests about its work.
func (s *State) checkOpen() error {
	switch {
	case s.Status == StatusUndone:
		return fmt.Errorf("run %s is undone and does not go on; running its plan again starts a new one", s.Run)
	case s.Landing != nil: // it would land whatever the person says
		return s.landingError()
	}
	return nil
}

// subject returns the task that a request is about. tree, if given, is the
// task's tree as the person saw it.
func (s *State) subject(id, tree string) (*Task, error) {
	t := s.Task(id)
	switch {
	case t == nil:
		return nil, s.NoSuchWorker(id)
	case t.SetAside():
		return nil, fmt.Errorf("%s is set aside, since %s was picked: `orch pick %[1]s` changes that", t.ID, t.Group.Chosen.ID)
	case t.Landed():
		return nil, fmt.Errorf("%s has landed; `orch undo` takes that back", t.ID)
	case s.checkOpen() != nil:
		return nil, s.checkOpen()
	case tree != "" && !t.HasDiffOf(tree):
		return nil, fmt.Errorf("%s has changed since you looked: see `orch review %[1]s`", t.ID)
	}
	return t, nil
}

// NoSuchWorker is the error for an id that is not in the plan.
func (s *State) NoSuchWorker(id string) error {
	if g := s.Group(id); g != nil {
		return g.nameOne()
	}
	return fmt.Errorf("run %s has no worker %q; it has %s", s.Run, id, abridge(idsOf(s.AllTasks)))
}

// CheckNotLanding fails if the run cannot be given up now, as that could leave
// the person's checkout half updated and locked.
func (s *State) CheckNotLanding() error {
	if s.Status != StatusRunning || s.Landing == nil {
		return nil
	}
	return s.landingError()
}

func (s *State) landingError() error {
	return fmt.Errorf("run %s has begun landing: finish that with `orch land --run %[1]s`, after which `orch undo` can take it back", s.Run)
}

// Answer replies to a worker's question, or to work that waits for a verdict.
type Answer struct {
	Worker string `json:"worker"`
	Text   string `json:"text"`
}

func (r Answer) grant(s *State) ([]Fact, error) {
	t, err := s.subject(r.Worker, "")
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(r.Text) == "":
		return nil, errors.New("the answer is empty")
	case t.AwaitsVerdict() && t.Spec.Branch == "":
		// The next attempt starts afresh, so it needs what the answer is to.
		question := strings.TrimSpace("May the last attempt's work stand? Its report was:\n" + t.Report.Summary + "\n" + string(t.Report.Data))
		return []Fact{Answered{Worker: t.ID, Answer: job.Answer{Question: question, Answer: r.Text}}}, nil
	case t.Status != TaskBlocked || t.Reason != job.ReasonQuestion && t.Reason != job.ReasonMessage:
		return nil, fmt.Errorf("%s has asked nothing: it is %s", t.ID, t.Status)
	}
	return []Fact{Answered{Worker: t.ID, Answer: job.Answer{Question: t.Detail, Answer: r.Text}}}, nil
}

// Approve lets a worker start, or lets the work that waits for a verdict merge.
type Approve struct {
	Worker string `json:"worker"`
	// Tree is the work as the person saw it. If the work has changed since, the request is refused.
	Tree string `json:"tree,omitempty"`
}

func (r Approve) grant(s *State) ([]Fact, error) {
	t, err := s.subject(r.Worker, r.Tree)
	switch {
	case err != nil:
		return nil, err
	case t.Current().stands() && t.Work.Passed():
		return []Fact{Approved{Worker: t.ID, Tree: t.verdictSubject()}}, nil
	case t.needsApproval():
		return []Fact{Approved{Worker: t.ID}}, nil
	case t.Status == TaskFailed:
		return nil, fmt.Errorf("%s failed (%s), and no approval overrides that: fix it with `orch open %[1]s`", t.ID, t.Reason)
	}
	return nil, fmt.Errorf("%s does not wait for approval: it is %s", t.ID, t.Status)
}

// Reject refuses a worker's work, and gives it no further attempt.
type Reject struct {
	Worker string `json:"worker"`
	// Text says what is wrong.
	Text string `json:"text"`
	// Tree is as in [Approve].
	Tree string `json:"tree,omitempty"`
}

func (r Reject) grant(s *State) ([]Fact, error) { return r.refuse(s, false) }

// Revise sends a worker's work back for another attempt.
type Revise Reject

func (r Revise) grant(s *State) ([]Fact, error) { return Reject(r).refuse(s, true) }

func (r Reject) refuse(s *State, retry bool) ([]Fact, error) {
	t, err := s.subject(r.Worker, r.Tree)
	if err != nil {
		return nil, err
	}
	if err := t.checkRefusable(retry); err != nil {
		return nil, err
	}
	return []Fact{Refused{
		Worker: t.ID, Reason: job.ReasonReview, Detail: r.Text, Issues: []job.Finding{{Summary: r.Text}},
		Retry: retry, ByPerson: retry, GivenUp: !retry,
	}}, nil
}

// checkRefusable fails if t has no work that a person can refuse or, with retry, send back.
func (t *Task) checkRefusable(retry bool) error {
	switch {
	case t.Work == nil:
		return fmt.Errorf("%s has no work to review yet: it is %s", t.ID, t.Status)
	case retry && t.Spec.Branch != "":
		return fmt.Errorf("%s is your branch %s: commit the change there, and run again", t.ID, t.Spec.Branch)
	}
	return nil
}

// Open hands a worker's branch, which is at Commit, to a person.
type Open struct {
	Worker string `json:"worker"`
	Commit string `json:"text"`
}

func (r Open) grant(s *State) ([]Fact, error) {
	t, err := s.subject(r.Worker, "")
	if err != nil {
		return nil, err
	}
	if t.active != nil {
		return nil, fmt.Errorf("%s is at work on its branch: wait for it, or stop it with `orch abort %[1]s`", t.ID)
	}
	before := s.chainBefore(t)
	return []Fact{Opened{Worker: t.ID, Commit: r.Commit, On: before.head().Commit, Inputs: before.inputs()}}, nil
}

// Abort gives up one worker or, with none named, the run.
type Abort struct {
	Worker string `json:"worker,omitempty"`
	// Withdraw says that the person has asked the queue, and not the run.
	Withdraw bool `json:"withdraw,omitempty"`
}

func (r Abort) grant(s *State) ([]Fact, error) {
	if r.Worker == "" {
		return s.abort(r)
	}
	if g := s.Group(r.Worker); g != nil && g.Chosen == nil {
		return s.abortAll(g)
	}
	t, err := s.subject(r.Worker, "")
	if err != nil {
		return nil, err
	}
	if t.lost() {
		return nil, fmt.Errorf("%s is %s already", t.ID, t.Status)
	}
	return []Fact{t.giveUp()}, nil
}

func (t *Task) giveUp() Refused {
	return Refused{Worker: t.ID, Reason: cmp.Or(t.Reason, job.ReasonApproval), Detail: "given up with `orch abort`", Conflicts: t.Conflicts, GivenUp: true}
}

func (s *State) abort(r Abort) ([]Fact, error) {
	detail := "aborted; its work stays on its branches"
	if r.Withdraw {
		detail = "taken out of the queue by `orch queue withdraw`; its work stays on its branches"
	}
	switch s.Status {
	case StatusRunning:
		if err := s.CheckNotLanding(); err != nil {
			return nil, err
		}
		return []Fact{Halted{Status: StatusAborted, Detail: detail}}, nil
	case StatusLanded, StatusProposed, StatusAborted, StatusUndone:
		return nil, fmt.Errorf("run %s is %s already", s.Run, s.Status)
	default:
		return []Fact{Stopped{Status: StatusAborted, Detail: detail}}, nil
	}
}

// HasHad reports whether id names a task or a group, or one that has left the plan.
func (s *State) HasHad(id string) bool { return s.tasks[id] != nil || s.groups[id] != nil }

// AddTasks adds workers to the run. They must have been through [plan.Plan.Resolve].
type AddTasks struct {
	Workers []plan.Worker `json:"workers"`
	// Follows, if set, is the worker that they follow up on, and must depend on. They
	// are told its goal and its diff, and go on with its agent's conversation.
	Follows string `json:"follows,omitempty"`
}

func (r AddTasks) grant(s *State) ([]Fact, error) {
	if err := s.checkOpen(); err != nil {
		return nil, err
	}
	ids := idsOf(s.AllTasks)
	for _, w := range r.Workers {
		if s.HasHad(w.ID) || slices.Contains(ids, w.ID) {
			return nil, fmt.Errorf("run %s has had a worker %q already: choose another id", s.Run, w.ID)
		}
		if s.HasHad(w.CandidateOf) {
			return nil, fmt.Errorf("run %s has had a worker %q already: choose another id", s.Run, w.CandidateOf)
		}
		for _, dependency := range w.DependsOn {
			if !slices.Contains(ids, dependency) {
				return nil, s.NoSuchWorker(dependency)
			}
		}
		if r.Follows != "" && !slices.Contains(w.DependsOn, r.Follows) {
			return nil, fmt.Errorf("%s follows up on %s, so it must depend on it", w.ID, r.Follows)
		}
		ids = append(ids, w.ID)
	}
	return []Fact{TasksAdded(r)}, nil
}
