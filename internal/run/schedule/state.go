// Package schedule decides what happens next in a run.
//
// It is a pure state machine, with no I/O, clock or map order. [State.Apply]
// records a fact and never judges; [State.Next] judges and never changes
// anything. Decisions are recorded as facts too, so replaying a journal gives
// the same state under any later version of the rules.
package schedule

import (
	"slices"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// Status is how a run stands.
type Status string

// The statuses of a run.
const (
	StatusRunning     Status = "running"
	StatusPaused      Status = "paused"
	StatusWaiting     Status = "waiting"
	StatusInterrupted Status = "interrupted"
	StatusBlocked     Status = "blocked"
	StatusLanded      Status = "landed"
	StatusProposed    Status = "proposed"
	StatusAborted     Status = "aborted"
	StatusUndone      Status = "undone"
)

// Barrier is the verdict on a phase.
type Barrier string

// The verdicts.
const (
	BarrierOK       Barrier = "ok"
	BarrierDegraded Barrier = "degraded"
	BarrierBlocked  Barrier = "blocked"
)

// Snapshot is a commit with its tree.
type Snapshot struct {
	Commit string `json:"commit"`
	Tree   string `json:"tree"`
}

// State is everything that a run's events have established. The zero value is
// ready for the first event. Only Apply writes to it.
type State struct {
	Run      string
	Key      string // what the run is known by; see [Started]
	PlanPath string
	Invoked  Invocation
	Fresh    bool // see [Started]
	Plan     *plan.Plan

	Status Status
	// Detail says why the run stopped, and what to type.
	Detail string
	// Unread says that it stopped for the person to read new code.
	Unread bool
	// Obstructed says that it stopped because the landing would overwrite the person's files.
	Obstructed bool
	// StoppedForTasks says that a task was blocked when the run last stopped.
	StoppedForTasks bool

	Phase    archetypes.Phase
	Barriers map[archetypes.Phase]BarrierJudged
	Notes    []string

	// Base is the target's tip as last seen; after a landing, what landed.
	Base Snapshot
	// Integration is where the integration branch points.
	Integration string
	// Place is where the run waits in its target's queue, or 0. It holds only while the run is running.
	Place int
	// Landing is set from when the target may have moved until that is settled.
	Landing  *Landing
	Landings []Landed
	// ProposalURL is the pull request that holds the result, if one was opened.
	ProposalURL string
	// ProposedAs is how the result was last to be proposed, and Stack its parts if it has any.
	ProposedAs plan.PullRequest
	Stack      []Part
	// StackURLs has the pull request of each part, by worker. ProposalURL is that of the first.
	StackURLs map[string]string
	// Pushed lists the commits that may have been pushed for review.
	Pushed []string

	// Tasks is in plan order. AllTasks also has the candidates that are set aside.
	Tasks, AllTasks []*Task
	Groups          []*Group

	Jobs   []*Job   // every job, in the order of starting
	Merges []*Merge // every merge, in the order of finishing

	StartedAt time.Time
	ResumedAt time.Time // when the latest process took the run up
	UpdatedAt time.Time
	LandedAt  time.Time // when it last moved the target
	CostUSD   float64

	tasks   map[string]*Task  // also those that have left the plan
	groups  map[string]*Group // likewise
	order   []*Task           // merge order
	byKind  map[archetypes.Archetype][]*Task
	jobs    map[job.ID]*Job
	running []*Job

	merges        map[MergeKey]*Merge
	validations   map[string][]*Job // finished Validate jobs, by tree
	verifications map[verified]*Job // the latest finished Verify jobs
	finalReviews  map[string]*Job   // by role
	// rewritten is set once the target has lost commits that workers started
	// from. Merging their branches would bring those back, so they are squashed.
	rewritten bool
	halt      *Halted
	shown     shown
	overlap   Overlapped
	messages  int // how many there have been
	// refusedSinceStop names the tasks that a person has refused while the run was at rest.
	refusedSinceStop []string

	process process
}

// Task returns the plan's task with the given id, or nil. A group's id names its chosen candidate.
func (s *State) Task(id string) *Task {
	if t := s.tasks[id]; t != nil && !t.retired {
		return t
	}
	if g := s.Group(id); g != nil && slices.Contains(g.Candidates, g.Chosen) {
		return g.Chosen
	}
	return nil
}

// Job returns the job with the given id, or nil.
func (s *State) Job(id job.ID) *Job { return s.jobs[id] }

// Running returns the jobs that have started and not finished.
func (s *State) Running() []*Job { return s.running }

// IntegrationBranch is the branch that holds the merged result.
func (s *State) IntegrationBranch() string { return s.branch("integration") }

// Branch is the branch that holds t's work, or "" if it has none.
func (s *State) Branch(t *Task) string {
	switch {
	case t.Spec.Branch != "":
		return t.Spec.Branch
	case t.Spec.Archetype.Writes() && t.Current().Number > 0:
		return s.branch(t.ID)
	}
	return ""
}

func (s *State) branch(name string) string { return s.Plan.BranchPrefix + "/" + s.Run + "/" + name }

// Barrier is the worst verdict so far.
func (s *State) Barrier() Barrier {
	verdict := BarrierOK
	for _, phase := range archetypes.Phases() {
		if s.Status == StatusBlocked || s.Barriers[phase].Verdict == BarrierBlocked {
			return BarrierBlocked
		}
		if s.Barriers[phase].Verdict == BarrierDegraded {
			verdict = BarrierDegraded
		}
	}
	return verdict
}

// Validation returns the latest run of the validate commands on tree, or nil.
func (s *State) Validation(tree string) *Job {
	if runs := s.validations[tree]; len(runs) > 0 {
		return runs[len(runs)-1]
	}
	return nil
}

// FinalReviews returns the latest final review by each of the plan's reviewers.
func (s *State) FinalReviews() []*Job {
	var reviews []*Job
	for _, role := range s.Plan.FinalReview.Reviewer {
		if review := s.finalReviews[role]; review != nil {
			reviews = append(reviews, review)
		}
	}
	return reviews
}

// Job is a job that was started.
type Job struct {
	JobStarted
	StartedAt  time.Time
	FinishedAt time.Time
	// Result is nil while the job runs.
	Result *job.Result

	index      int    // in [State.Jobs]
	checks     checks // as they were when it started
	targetTree string // that of the run's base when it started
	committed  *job.Result
	attempt    *Attempt // that it makes or reads; nil for a job of the run or of a merge

	delivered    []job.MessageID
	conversation job.Conversation
}

// abandoned reports whether the job's result is no longer wanted.
func (j *Job) abandoned() bool { return j.attempt != nil && !j.attempt.open() }

// reads reports whether the job only looks at work.
func (j *Job) reads() bool {
	return j.Kind == job.Review || j.Kind == job.Consult || j.Kind == job.Validate || j.Kind == job.Verify
}

// Passed reports whether j has finished and passed. j may be nil.
func (j *Job) Passed() bool { return j.ended(job.Passed) }

func (j *Job) ended(outcome job.Outcome) bool {
	return j != nil && j.Result != nil && j.Result.Outcome == outcome
}

// accepted reports whether j is a review that found nothing in the way.
func (j *Job) accepted() bool {
	return j.Passed() && j.Result.Verdict != nil && j.Result.Verdict.Decision == job.Accept
}

// Merge is a merge that was tried.
type Merge struct {
	Merged
	// Resolutions are the jobs that tried to settle its conflicts.
	Resolutions []*Job
	// Refusal is why it was [Unsettled], or "".
	Refusal string
}
