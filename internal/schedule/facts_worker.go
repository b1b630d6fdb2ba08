package schedule

import (
	"cmp"
	"errors"
	"maps"
	"time"

	"github.com/orch/orch/internal/job"
)

// Passed is a worker's work being accepted, subject to merging and validation.
type Passed struct {
	Worker string `json:"worker"`
}

func (f Passed) apply(s *State, _ time.Time) error {
	if w := s.workers[f.Worker]; w != nil && !w.standing {
		return errors.New("no work to pass")
	}
	return s.withWorker(f.Worker, func(w *Worker) { w.setStatus(WorkerPassed, "", "") })
}

// Refused is a gate, or a person, saying no to a worker.
type Refused struct {
	Worker     string          `json:"worker"`
	Reason     job.Reason      `json:"reason"`
	Detail     string          `json:"detail"`
	Violations []job.Violation `json:"violations,omitempty"`
	Conflicts  []Conflict      `json:"conflicts,omitempty"`
	Issues     []job.Finding   `json:"issues,omitempty"`
	// Retry grants a fresh attempt; without it the worker has failed.
	Retry bool `json:"retry,omitempty"`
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
	return s.withWorker(f.Worker, func(w *Worker) {
		w.withdraw()
		status := WorkerFailed
		if f.Retry {
			status = WorkerPlanned
		}
		w.setStatus(status, f.Reason, f.Detail)
		w.Violations, w.Conflicts, w.givenUp = f.Violations, f.Conflicts, f.GivenUp
		w.unheeded = f.GivenUp && s.Status != StatusRunning
		if f.Reason == job.ReasonReview {
			w.approvedTree, w.rejected = "", w.rejected || f.GivenUp
		}
		w.spent++
		w.Feedback = append(w.Feedback, job.Feedback{
			Attempt: w.Attempts, Executor: w.Result().Executor, Feedback: f.Detail, Issues: f.Issues, Limitations: w.Report.Limitations,
		})
		if f.Reason == job.ReasonConflict || f.Reason == job.ReasonValidation {
			w.onTop, w.reviews = true, nil
		}
		if w.Spec.Branch == "" {
			w.tip, w.since = "", ""
		}
	})
}

// Blocked is a worker waiting for a person.
type Blocked struct {
	Worker    string     `json:"worker"`
	Reason    job.Reason `json:"reason"`
	Detail    string     `json:"detail"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

func (f Blocked) apply(s *State, _ time.Time) error {
	return s.withWorker(f.Worker, func(w *Worker) {
		w.setStatus(WorkerBlocked, f.Reason, f.Detail)
		w.Conflicts = f.Conflicts
		w.onTop = w.onTop || f.Reason == job.ReasonConflict
	})
}

// Skipped is a worker that cannot run because a dependency did not pass.
type Skipped struct {
	Worker     string `json:"worker"`
	Dependency string `json:"dependency"`
}

func (f Skipped) apply(s *State, _ time.Time) error {
	return s.withWorker(f.Worker, func(w *Worker) {
		w.withdraw()
		w.setStatus(WorkerSkipped, job.ReasonDependency, "depends on "+f.Dependency+", which did not pass")
	})
}

// Invalidated sends a worker back to the start, at no cost in attempts,
// because what it rested on has changed.
type Invalidated struct {
	Worker string `json:"worker"`
	Detail string `json:"detail"`
}

func (f Invalidated) apply(s *State, _ time.Time) error {
	return s.withWorker(f.Worker, (*Worker).reset)
}

// Adopted is a commit made outside the run, to be taken through the gates as a
// worker's work: the tip of its `branch`, or a person's fix.
type Adopted struct {
	Worker string `json:"worker"`
	Commit string `json:"commit"`
	// Since is an ancestor of Commit that the target has squashed or dropped. Only
	// what follows it is inspected, and that lands as one commit.
	Since string `json:"since,omitempty"`
	// Extends lists the commits of the worker's earlier work that Commit holds.
	Extends []string `json:"extends,omitempty"`
	// BuiltOn is the work of other workers that Commit holds because [Opened] offered it.
	BuiltOn []Input `json:"built_on,omitempty"`
}

func (f Adopted) apply(s *State, _ time.Time) error {
	return s.withWorker(f.Worker, func(w *Worker) {
		w.approved = w.approved && (w.tip == "" || w.tip == f.Commit)
		w.reset()
		w.tip, w.since, w.branchAt, w.lastAdopted = f.Commit, f.Since, f.Commit, f.Commit
		w.extends, w.builtOn = f.Extends, f.BuiltOn
		w.onTop = w.onTop || len(f.BuiltOn) > 0 // so that it rests on that work, and goes with it
		if w.Spec.Branch == "" {
			w.fix = f.Commit
		}
	})
}

// Opened is a worker's branch being handed to a person, at Commit.
type Opened struct {
	Worker string `json:"worker"`
	Commit string `json:"commit"`
	// On is the merge of Inputs, the accepted work before it, which the person may merge in.
	On     string  `json:"on,omitempty"`
	Inputs []Input `json:"inputs,omitempty"`
}

func (f Opened) apply(s *State, _ time.Time) error {
	return s.withWorker(f.Worker, func(w *Worker) {
		w.branchAt, w.offered = cmp.Or(w.branchAt, f.Commit), append(w.offered, f)
	})
}

// Answered is the answer to a worker's question.
type Answered struct {
	Worker string     `json:"worker"`
	Answer job.Answer `json:"answer"`
	// By is the controller that answered; empty is a person.
	By string `json:"by,omitempty"`
}

func (f Answered) apply(s *State, _ time.Time) error {
	return s.withWorker(f.Worker, func(w *Worker) {
		w.Answers = append(w.Answers, f.Answer)
		w.withdraw()
		w.setStatus(WorkerPlanned, "", "")
	})
}

// Approved is a person's leave for a worker to start or, with Tree, for that
// tree of its work to be merged.
type Approved struct {
	Worker string `json:"worker"`
	Tree   string `json:"tree,omitempty"`
}

func (f Approved) apply(s *State, _ time.Time) error {
	return s.withWorker(f.Worker, func(w *Worker) {
		if f.Tree == "" {
			w.approved = true
		} else {
			w.approvedTree = f.Tree
		}
		if w.Status == WorkerBlocked && w.Reason == job.ReasonApproval {
			w.setStatus(WorkerPlanned, "", "")
		}
	})
}
