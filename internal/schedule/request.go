package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/orch/orch/internal/job"
)

// Verb is what a person asks of a run.
type Verb string

// The verbs.
const (
	Answer  Verb = "answer"
	Approve Verb = "approve" // a start, or the work that waits for a verdict
	Revise  Verb = "revise"
	Reject  Verb = "reject"
	Open    Verb = "open"  // Text is the tip of the worker's branch
	Abort   Verb = "abort" // one worker or, with none named, the run
)

// Request is a person's word to a run. Its JSON form is what the inbox stores.
type Request struct {
	Verb   Verb   `json:"verb"`
	Worker string `json:"worker,omitempty"`
	Text   string `json:"text,omitempty"`
	// Tree is the worker's tree as the person saw it.
	Tree string `json:"tree,omitempty"`
}

// Grant returns the facts that a request amounts to, or why it does not apply.
func (s *State) Grant(r Request) ([]Fact, error) {
	if r.Verb == Abort && r.Worker == "" {
		return s.abort()
	}
	w := s.Worker(r.Worker)
	switch {
	case w == nil:
		return nil, s.NoSuchWorker(r.Worker)
	case s.Status == StatusUndone:
		return nil, fmt.Errorf("run %s is undone and does not go on; running its plan again starts a new one", s.Run)
	case w.Landed:
		return nil, fmt.Errorf("%s has landed; `orch undo` takes that back", w.ID)
	case s.Landing != nil: // it would land whatever the person says
		return nil, s.landingError()
	case r.Tree != "" && r.Tree != w.Result().Tree:
		return nil, fmt.Errorf("%s has changed since you looked: see `orch review %[1]s`", w.ID)
	}
	switch r.Verb {
	case Answer:
		return w.answer(r.Text)
	case Approve:
		return w.approve()
	case Revise, Reject:
		return w.refuse(r)
	case Open:
		if w.active != nil {
			return nil, fmt.Errorf("%s is at work on its branch: wait for it, or stop it with `orch abort %[1]s`", w.ID)
		}
		before := s.chainBefore(w)
		return []Fact{Opened{Worker: w.ID, Commit: r.Text, On: before.head().Commit, Inputs: before.inputs()}}, nil
	case Abort:
		if w.lost() {
			return nil, fmt.Errorf("%s is %s already", w.ID, w.Status)
		}
		return []Fact{Refused{Worker: w.ID, Reason: cmp.Or(w.Reason, job.ReasonApproval), Detail: "given up with `orch abort`", Conflicts: w.Conflicts, GivenUp: true}}, nil
	}
	return nil, fmt.Errorf("unknown request %q", r.Verb)
}

// NoSuchWorker is the error for an id that is not in the plan.
func (s *State) NoSuchWorker(id string) error {
	var ids []string
	for _, w := range s.Workers {
		ids = append(ids, w.ID)
	}
	return fmt.Errorf("run %s has no worker %q; it has %s", s.Run, id, abridge(ids))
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

func (s *State) abort() ([]Fact, error) {
	const detail = "aborted; its work stays on its branches"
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

// VerdictQuestion starts the question of an answer that was given in place of a verdict.
const VerdictQuestion = "May the last attempt's work stand? Its report was:"

func (w *Worker) answer(text string) ([]Fact, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return nil, errors.New("the answer is empty")
	case w.AwaitsVerdict() && w.Spec.Branch == "":
		// The next attempt starts afresh, so it needs what the answer is to.
		question := strings.TrimSpace(VerdictQuestion + "\n" + w.Report.Summary + "\n" + string(w.Report.Data))
		return []Fact{Answered{Worker: w.ID, Answer: job.Answer{Question: question, Answer: text}}}, nil
	case w.Status != WorkerBlocked || w.Reason != job.ReasonQuestion:
		return nil, fmt.Errorf("%s has asked nothing: it is %s", w.ID, w.Status)
	}
	return []Fact{Answered{Worker: w.ID, Answer: job.Answer{Question: w.Detail, Answer: text}}}, nil
}

func (w *Worker) approve() ([]Fact, error) {
	switch {
	case w.standing && w.Work.Passed():
		return []Fact{Approved{Worker: w.ID, Tree: w.verdictSubject()}}, nil
	case w.Spec.Approval && !w.approved:
		return []Fact{Approved{Worker: w.ID}}, nil
	case w.Status == WorkerFailed:
		return nil, fmt.Errorf("%s failed (%s), and no approval overrides that: fix it with `orch open %[1]s`", w.ID, w.Reason)
	}
	return nil, fmt.Errorf("%s does not wait for approval: it is %s", w.ID, w.Status)
}

func (w *Worker) refuse(r Request) ([]Fact, error) {
	switch {
	case w.Work == nil:
		return nil, fmt.Errorf("%s has no work to review yet: it is %s", w.ID, w.Status)
	case r.Verb == Revise && w.Spec.Branch != "":
		return nil, fmt.Errorf("%s is the adopted branch %s: commit the change there, and run again", w.ID, w.Spec.Branch)
	}
	return []Fact{Refused{
		Worker: w.ID, Reason: job.ReasonReview, Detail: r.Text, Issues: []job.Finding{{Summary: r.Text}},
		Retry: r.Verb == Revise, GivenUp: r.Verb == Reject,
	}}, nil
}
