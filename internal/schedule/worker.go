package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// WorkerStatus is how a worker stands.
type WorkerStatus string

// The statuses of a worker.
const (
	WorkerPlanned WorkerStatus = "planned"
	WorkerRunning WorkerStatus = "running"
	WorkerPassed  WorkerStatus = "passed"
	WorkerFailed  WorkerStatus = "failed"
	WorkerBlocked WorkerStatus = "blocked"
	WorkerSkipped WorkerStatus = "skipped"
)

// Worker is one task of the plan and what has become of it.
type Worker struct {
	ID     string
	Spec   plan.Worker
	Status WorkerStatus
	Landed bool

	// Why it is failed, blocked or skipped, or why it is trying again. For a
	// question, Detail is the question.
	Reason     job.Reason
	Detail     string
	Violations []job.Violation
	Conflicts  []Conflict

	Attempts int
	Jobs     []*Job
	// Work is its latest Work or Check job that has finished, or nil.
	Work *Job
	// Report is the latest thing that it said.
	Report    job.Report
	Handbacks []job.Report
	Feedback  []job.Feedback
	Answers   []job.Answer

	active *Job
	// standing is set while Work has been neither refused nor superseded.
	standing bool
	// saved is existing work that the next job is to check rather than redo.
	saved *savedWork
	// tip is a commit made outside the run: an adopted branch, or a person's fix.
	tip string
	// since is where tip's own commits start; see [Adopted].
	since string
	// offered lists the merged results that a person was given to build a fix on.
	offered []Opened
	// lastAdopted is the latest tip, whatever has become of it.
	lastAdopted string
	// extends and builtOn are what tip holds of its own earlier work, and of others'.
	extends []string
	builtOn []Input
	// fix is the latest commit of a person's on its own branch, until it lands.
	fix string
	// landedWork is the commit that was its work when it last landed.
	landedWork string
	// lostWork is that commit once the target has lost it.
	lostWork string
	// branchAt is where its branch was last known to be; "" while a job may move it.
	branchAt string
	// carry is what an agent's next attempt starts from.
	carry job.Change
	// onTop makes the next attempt start from all accepted work before it.
	onTop bool
	// unheeded is set while no process has acted on a person's no.
	unheeded bool
	// testReview outlasts the attempt that asked for it, or a retry could drop the review by not asking.
	testReview bool

	rank         int // in the merge order
	spent        int
	consulted    int
	reviews      map[string]*Job // the latest, by role
	approved     bool
	approvedTree string
	rejected     bool
	givenUp      bool
	retired      bool
}

type savedWork struct {
	change job.Change
	inputs []Input
}

// Conflict is a path that did not merge.
type Conflict struct {
	Path string `json:"path"`
	Kind string `json:"kind,omitempty"`
	// With is the worker on the other side, or else the target branch.
	With string `json:"with,omitempty"`
}

// Input is accepted work that a job's start commit holds.
type Input struct {
	Worker string `json:"worker"`
	Commit string `json:"commit"`
}

// Result is that of Work, or the zero value.
func (w *Worker) Result() job.Result {
	if w.Work == nil {
		return job.Result{}
	}
	return *w.Work.Result
}

// AwaitsVerdict reports whether w's finished work waits for a person's review.
func (w *Worker) AwaitsVerdict() bool {
	return w.Status == WorkerBlocked && w.Reason == job.ReasonApproval && w.standing
}

// verdictSubject is what a person's verdict on w belongs to: a writer's tree, or
// else the job that made its report.
func (w *Worker) verdictSubject() string {
	if w.Spec.Archetype.Writes() {
		return w.Result().Tree
	}
	return string(w.Work.ID)
}

func (w *Worker) settled() bool { return w.Status == WorkerPassed || w.lost() }

func (w *Worker) lost() bool { return w.Status == WorkerFailed || w.Status == WorkerSkipped }

// offers returns the commit that other workers may still build on, or "".
func (w *Worker) offers() string {
	switch {
	case w.retired && !w.Landed:
		return ""
	case w.saved != nil:
		return w.saved.change.Commit
	case w.standing:
		return w.Work.Result.Commit
	}
	return ""
}

// inputs returns the work that w's present status rests on.
func (w *Worker) inputs() []Input {
	switch {
	case w.active != nil && !w.active.abandoned && w.active.of == nil:
		return w.active.Inputs
	case w.saved != nil:
		return w.saved.inputs
	case w.Work != nil:
		return w.Work.Inputs
	}
	return nil
}

func (w *Worker) reviewRoles() []string {
	roles := w.Spec.Review
	// Only a person can let in what a person has rejected.
	if w.rejected && !slices.Contains(roles, plan.HumanReview) {
		roles = append(slices.Clone(roles), plan.HumanReview)
	}
	human := slices.Index(roles, plan.HumanReview)
	byAgents := len(roles) > 1 || len(roles) == 1 && human < 0
	const tests = "integration-test"
	if !byAgents || !w.testReview || slices.Contains(roles, tests) {
		return roles
	}
	if human < 0 {
		human = len(roles)
	}
	return slices.Insert(slices.Clone(roles), human, tests)
}

func (w *Worker) setStatus(status WorkerStatus, reason job.Reason, detail string) {
	w.Status, w.Reason, w.Detail = status, reason, detail
	w.Violations, w.Conflicts = nil, nil
}

// withdraw takes back whatever w has done or is doing.
func (w *Worker) withdraw() {
	w.standing, w.saved, w.Landed = false, nil, false
	if w.active != nil {
		w.active.abandoned = true
	}
}

// reset makes w as if it had never run, but for its history and its answers.
func (w *Worker) reset() {
	w.withdraw()
	w.setStatus(WorkerPlanned, "", "")
	w.approved = w.approved && w.Attempts == 0
	w.Work, w.Report, w.Feedback, w.Handbacks, w.carry = nil, job.Report{}, nil, nil, job.Change{}
	w.spent, w.consulted, w.reviews, w.testReview, w.givenUp = 0, 0, nil, false, false
	if w.Spec.Branch == "" {
		w.tip, w.since = "", ""
	}
}

// renew gives w its attempts anew, or lifts what blocked it.
func (w *Worker) renew() {
	if w.lost() {
		w.spent, w.givenUp = 0, false
		w.approved = w.approved && w.Attempts == 0 // what it does may not bear repeating
	}
	if !w.Work.Passed() {
		w.standing = false
	}
	for role, review := range w.reviews {
		if review.ended(job.Blocked) {
			delete(w.reviews, role)
		}
	}
	w.setStatus(WorkerPlanned, "", "")
}

// Adopted reports whether w's work is commits made outside the run.
func (w *Worker) Adopted() bool { return w.tip != "" }
