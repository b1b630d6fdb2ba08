package job

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// Outcome is how a job ended.
type Outcome string

// The outcomes.
const (
	// Passed means that the work was done and passed the job's gates. A Review
	// that was carried out has passed, whatever its Verdict.
	Passed Outcome = "passed"
	// Failed means that a gate said no. It costs an attempt.
	Failed Outcome = "failed"
	// Blocked means that a person must act. It costs no attempt.
	Blocked Outcome = "blocked"
	// Interrupted means that the job was stopped from outside. It costs no attempt.
	Interrupted Outcome = "interrupted"
)

// Reason is why a worker did not pass.
type Reason string

// The reasons.
const (
	ReasonScope        Reason = "scope"
	ReasonConflict     Reason = "conflict"
	ReasonVerification Reason = "verification"
	ReasonValidation   Reason = "validation"
	ReasonReview       Reason = "review"
	ReasonNoChanges    Reason = "no_changes"
	ReasonExit         Reason = "exit"
	ReasonTimeout      Reason = "timeout"
	ReasonBudget       Reason = "budget"
	ReasonQuestion     Reason = "question"
	ReasonApproval     Reason = "approval"
	ReasonDependency   Reason = "dependency"
	ReasonSetup        Reason = "setup"
	ReasonCommit       Reason = "commit"
	ReasonAttached     Reason = "attached"
	ReasonMessage      Reason = "message"
	ReasonAgent        Reason = "agent"
)

// Result is what came of a job.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Reason  Reason  `json:"reason,omitempty"`
	// Detail is the exact cause. Its first line stands alone in a table; all of
	// it is the feedback for the next attempt.
	Detail string `json:"detail,omitempty"`

	// Base and Commit span the work, and Tree is Commit's. Commit is empty if
	// nothing was written.
	Base   string       `json:"base,omitempty"`
	Commit string       `json:"commit,omitempty"`
	Tree   string       `json:"tree,omitempty"`
	Files  []FileChange `json:"files,omitempty"`

	Violations []Violation   `json:"violations,omitempty"`
	Checks     []CheckResult `json:"checks,omitempty"`
	// Dispute is set for a Validate job that passes only by its own scripts.
	Dispute *Dispute `json:"dispute,omitempty"`

	// Executor is who did the work: "run", "branch" or an agent's name.
	Executor string `json:"executor,omitempty"`
	// ExitCode is that of a `run` command that failed.
	ExitCode int `json:"exit_code,omitempty"`
	// Signal is TASK_COMPLETE, TASK_BLOCKED or NO_SIGNAL.
	Signal string `json:"signal,omitempty"`
	// Report is the worker's last word. For Consult, its summary is the answer.
	Report  Report   `json:"report,omitzero"`
	Verdict *Verdict `json:"verdict,omitempty"`
	Usage   Usage    `json:"usage,omitzero"`
	// Worked is how long the agent ran, which leaves out setup and checks.
	Worked time.Duration `json:"worked,omitempty"`
	// Conversation is the agent's last one, if its program keeps them.
	Conversation Conversation `json:"conversation,omitzero"`
	// Sandbox names what confined the worker; empty is nothing.
	Sandbox string `json:"sandbox,omitempty"`
	// Notes are for the person, and join the run's notes.
	Notes []string `json:"notes,omitempty"`
	// Denials are notes on what the sandbox denied, which hold until its settings change.
	Denials []string `json:"denials,omitempty"`
	// Secrets are those in the files that setup wrote. They never leave this machine.
	Secrets []secret.Secret `json:"-"`
}

// Change is the work that r holds.
func (r Result) Change() Change { return Change{Base: r.Base, Commit: r.Commit} }

// Paths are those of r's files.
func (r Result) Paths() []string {
	return text.Each(r.Files, func(f FileChange) string { return f.Path })
}

// FileChange is one written path. Status is git's letter: A, M, D or T.
type FileChange struct {
	Path   string `json:"path"`
	Status string `json:"status"`
}

// Violation is a write that the scope does not allow.
type Violation struct {
	Path    string `json:"path"`
	Rule    string `json:"rule"`
	Pattern string `json:"pattern,omitempty"`
	Commit  string `json:"commit,omitempty"`
}

func (v Violation) String() string {
	if v.Pattern == "" {
		return fmt.Sprintf("%s (%s)", text.Path(v.Path), v.Rule)
	}
	return fmt.Sprintf("%s (%s: %s)", text.Path(v.Path), v.Rule, v.Pattern)
}

// DescribeViolations names the first violation on the first line, and as many
// of the others below it as are of use as feedback.
func DescribeViolations(violations []Violation) string {
	const most = 50
	description := violations[0].String()
	if len(violations) > 1 {
		description += fmt.Sprintf(" and %d more", len(violations)-1)
	}
	lines := []string{description}
	for _, v := range violations[1:min(len(violations), most)] {
		lines = append(lines, v.String())
	}
	return strings.Join(lines, "\n")
}

// CheckResult is one verification or validate command that orch ran.
type CheckResult struct {
	Command  string        `json:"command"`
	Tree     string        `json:"tree"`
	ExitCode int           `json:"exit_code"`
	TimedOut bool          `json:"timed_out,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	// Edited says that the command exited 0, but changed tracked files.
	Edited bool `json:"edited,omitempty"`
	// Output is the end of what a failed command printed.
	Output string `json:"output,omitempty"`
}

// Dispute is a tree failing validate once the scripts that it changes are put
// back as the target has them.
type Dispute struct {
	Scripts []string `json:"scripts"`
	Detail  string   `json:"detail"`
}

// Usage is what an agent said that it used; nothing is estimated.
type Usage struct {
	InputTokens  int64    `json:"input_tokens,omitempty"`
	OutputTokens int64    `json:"output_tokens,omitempty"`
	CachedTokens int64    `json:"cached_tokens,omitempty"`
	Steps        int      `json:"steps,omitempty"`
	CostUSD      *float64 `json:"cost_usd,omitempty"` // nil if none was reported
}

// Add counts more as used too.
func (u *Usage) Add(more Usage) {
	u.InputTokens += more.InputTokens
	u.OutputTokens += more.OutputTokens
	u.CachedTokens += more.CachedTokens
	u.Steps += more.Steps
	if more.CostUSD != nil {
		u.CostUSD = new(*cmp.Or(u.CostUSD, new(0.0)) + *more.CostUSD)
	}
}
