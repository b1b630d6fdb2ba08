// Package job is the seam between deciding and doing. A [Job] and its [Result]
// name commits and never a directory, so an [Executor] may run them on any
// machine.
package job

import (
	"context"
	"io"
	"time"

	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/secret"
)

// Executor runs jobs, several at a time.
//
// Work that is refused comes back as a Result. An error is a fault of orch or the
// machine: it stops the run and costs no attempt. When ctx ends, the executor saves
// the worker's files, and returns them in a Result whose outcome is [Interrupted].
type Executor interface {
	Execute(ctx context.Context, j Job, out Output) (Result, error)
}

// Output connects a job to its run while it runs. All fields but Inbox are set.
type Output struct {
	Log    io.Writer
	Report func(Report)
	// Committed is told of finished work before its verification starts, so
	// that a crash from then on does not make the worker do it again.
	Committed func(Result)

	// Inbox yields what is said to the job after it began, in order. It is
	// never closed, and is nil if nothing can be said. A message need not be
	// read: the run sees to one that was not delivered when the job ends.
	Inbox <-chan Message
	// Delivered is told that the model has got a message, from Inbox or from
	// the briefing. It may be told so more than once.
	Delivered func(MessageID)
	// Conversing is told of the agent's conversation as soon as that has a name.
	Conversing func(Conversation)
}

// Discard is the output of a job that nobody follows.
var Discard = Output{
	Log: io.Discard, Report: func(Report) {}, Committed: func(Result) {},
	Delivered: func(MessageID) {}, Conversing: func(Conversation) {},
}

// Kind is what a job is for.
type Kind string

// The kinds of job.
const (
	// Work has Worker do its task on Start.
	Work Kind = "work"
	// Check takes Subject, which exists already, through scope and verification.
	Check Kind = "check"
	// Validate runs the plan's validate commands on Start.
	Validate Kind = "validate"
	// Verify runs Worker's verification on Start, which holds its work among others'.
	Verify Kind = "verify"
	// Review has a reviewer read Subject as Role.
	Review Kind = "review"
	// Resolve has Worker settle the conflict markers that Start holds in Conflicted.
	Resolve Kind = "resolve"
	// Consult has the controller answer Question from the plan and repository or,
	// with a Role, has Worker's agent pick one of Candidates.
	Consult Kind = "consult"
)

// GatesWork reports whether a job of this kind takes a worker's work through
// the gates, whether it writes that work or finds it committed.
func (k Kind) GatesWork() bool { return k == Work || k == Check }

// ID names a job within its run. It is safe as a file name.
type ID string

// Job is one piece of work.
type Job struct {
	ID      ID     `json:"id"`
	Kind    Kind   `json:"kind"`
	Run     string `json:"run"`
	Attempt int    `json:"attempt,omitempty"`
	// Returns is how often the attempt's work has gone back to its agent.
	Returns int `json:"returns,omitempty"`

	// Plan holds the run's settings; its Workers are left out.
	Plan plan.Plan `json:"plan"`
	// Worker is the task that the job does or, for Review and Consult, is
	// about. It is empty for Validate and for the final review.
	Worker plan.Worker `json:"worker,omitzero"`

	// Target is the commit of the target branch that the run builds on. No
	// worker of the run wrote it.
	Target string `json:"target,omitempty"`
	// SettingsFrom is the commit whose settings an agent gets that only reads, if not Target.
	SettingsFrom string `json:"settings_from,omitempty"`
	// Start is the commit that the job's worktree holds at first.
	Start string `json:"start"`
	// Branch receives the task commit. It is empty where nothing can land.
	Branch string `json:"branch,omitempty"`
	// Subject is the change that Check and Review look at.
	Subject Change `json:"subject,omitzero"`
	// Carry is earlier work to lay over Start, less what is out of scope.
	Carry Change `json:"carry,omitzero"`
	// Finished, if set, is the result whose work Carry is, and which lacks only a
	// commit that the hooks accept. The worker does not run again.
	Finished Result `json:"finished,omitzero"`
	// CommitMessage is the person's, which goes before the worker's own.
	CommitMessage string `json:"commit_message,omitempty"`
	// Conflicted lists the paths in which no conflict marker may be left.
	Conflicted []string `json:"conflicted,omitempty"`
	// Checked, for Validate, is the plan's commands having passed on Start's tree already.
	Checked []CheckResult `json:"checked,omitempty"`
	// CostLeftUSD is what the job may spend; 0 is no limit.
	CostLeftUSD float64 `json:"cost_left_usd,omitempty"`
	// Spent is what the attempt had used of its limits before its work went back to the agent.
	Spent Spent `json:"spent,omitzero"`

	Briefing Briefing `json:"briefing,omitzero"`
	// Resume is a conversation for the agent to go on with, if it can.
	Resume Conversation `json:"resume,omitzero"`

	// Secrets are masked in all that the job puts out. They never leave this machine.
	Secrets []secret.Secret `json:"-"`
	// Fingerprints are of the secrets of the machine that sent the job here.
	Fingerprints []secret.Fingerprint `json:"fingerprints,omitempty"`
}

// Spent is a share of an attempt's max_steps and timeout.
type Spent struct {
	Steps int           `json:"steps,omitempty"`
	Time  time.Duration `json:"time,omitempty"`
}

// StepsLeft is how many tool calls the job's agent may make; 0 is no limit. It may always make one.
func (j Job) StepsLeft() int {
	if j.Plan.Budgets.MaxSteps == 0 {
		return 0
	}
	return max(1, j.Plan.Budgets.MaxSteps-j.Spent.Steps)
}

// SaveRef is the ref that keeps whatever the job wrote. No other job has it.
func (j Job) SaveRef() string {
	if j.Kind == Work {
		return refname.Attempt(j.Run, j.Worker.ID, j.Attempt, j.Returns)
	}
	return refname.Integration(j.Run, string(j.ID))
}

// Change is the difference between two commits.
type Change struct {
	Base   string `json:"base"`
	Commit string `json:"commit"`
}

// Briefing is what the run has learnt that a job needs to know.
type Briefing struct {
	// Findings are what the dependencies and all explorers reported at the end;
	// for a validator or synthesizer, of every earlier worker.
	Findings []WorkerReport `json:"findings,omitempty"`
	// Gaps names the earlier workers that did not pass, for a synthesizer.
	Gaps     []Gap      `json:"gaps,omitempty"`
	Previous []Feedback `json:"previous_attempts,omitempty"`
	Answers  []Answer   `json:"answers,omitempty"`
	// Messages are all that was said to the worker before the job began, oldest first.
	Messages []Message `json:"messages,omitempty"`

	// Comments are those of people that Work is to address. It has addressed EarlierComments.
	Comments        []Comment `json:"comments,omitempty"`
	EarlierComments []Comment `json:"earlier_comments,omitempty"`

	// Follows is set for a follow-up.
	Follows *Earlier `json:"follows,omitempty"`

	// WrittenOn is the commit on which the agent wrote Carry, before any replay.
	WrittenOn string `json:"written_on,omitempty"`
	// TaskChanged says that Carry was written for an earlier wording of the task.
	TaskChanged bool `json:"task_changed,omitempty"`

	// CommitMessage is the one that the agent wrote for Carry.
	CommitMessage string `json:"commit_message,omitempty"`
	// Refused, if set, is all that the agent is told: it is to give another message, and do no work.
	Refused RefusedMessage `json:"refused_message,omitzero"`

	// Question is what Consult is to answer.
	Question string `json:"question,omitempty"`
	// Candidates are what Consult is to pick among. It names one by its place, from 1.
	Candidates []Candidate `json:"candidates,omitempty"`

	// The rest is for Review.
	Role   string        `json:"role,omitempty"`
	Checks []CheckResult `json:"checks,omitempty"`
	Prior  *PriorReview  `json:"prior_feedback,omitempty"`
	// Builders names the agents that wrote what is reviewed.
	Builders []string `json:"builders,omitempty"`
	// MergeReport is set for the final review, and for no other.
	MergeReport string `json:"merge_report,omitempty"`
}

// Candidate is one of several changes that were written for the same task.
type Candidate struct {
	Change
	Summary string        `json:"summary,omitempty"`
	Checks  []CheckResult `json:"checks,omitempty"`
}

// RefusedMessage is a commit message that one of the repository's hooks has refused.
type RefusedMessage struct {
	Message string `json:"message"`
	// Output is the end of what the hooks printed.
	Output    string `json:"output"`
	Committer string `json:"committer,omitempty"`
}

// WorkerReport is the last word of a worker that passed.
type WorkerReport struct {
	Worker string `json:"worker"`
	Report Report `json:"report"`
}

// Gap is a task that was not done.
type Gap struct {
	Worker string `json:"worker"`
	Goal   string `json:"goal"`
	Reason Reason `json:"reason"`
}

// Feedback says exactly why an attempt was refused.
type Feedback struct {
	Attempt  int       `json:"attempt"`
	Executor string    `json:"executor"`
	Feedback string    `json:"feedback"`
	Issues   []Finding `json:"issues,omitempty"`
	// Limitations are what the attempt could not verify in the files that the next inherits.
	Limitations []Limitation `json:"limitations,omitempty"`
}

// Answer is a worker's question with what it was told.
type Answer struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
	// AsVerdict says that the worker asked nothing: its work waited for a verdict, and got this.
	AsVerdict bool `json:"-"`
}

// PriorReview is what a reviewer said last time, and what became of it.
type PriorReview struct {
	// Base and Commit span what it read.
	Base         string        `json:"base,omitempty"`
	Commit       string        `json:"commit"`
	Accepted     bool          `json:"accepted,omitempty"`
	Findings     []Finding     `json:"findings"`
	Dispositions []Disposition `json:"dispositions,omitempty"`
}

// MergedRefs starts the name of each ref that keeps a commit which a run has put
// together from the work of its jobs. Such a commit holds no work of its own.
func MergedRefs(run string) string { return refname.Integration(run, "merged-") }

// CarriedRefs is [MergedRefs] for the commits of the earlier work that j starts from.
func (j Job) CarriedRefs() string { return MergedRefs(j.Run) + string(j.ID) + "-" }
