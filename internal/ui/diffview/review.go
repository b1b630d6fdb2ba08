package diffview

import (
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
)

// Review is all that there is to show: one change, a worker's attempts, or a
// run with the change of each worker.
type Review struct {
	Run     *Run      `json:"run,omitempty"`
	Groups  []Group   `json:"groups,omitempty"`
	Changes []*Change `json:"changes"`
}

// Change is the work of a worker or on a branch, with what is known about it.
type Change struct {
	Name   string `json:"name"`
	Branch string `json:"branch,omitempty"`
	// Against names what the diff starts from, where that has a name.
	Against string `json:"against,omitempty"`
	// Target is the commit of the branch on which the change would land.
	Target string `json:"-"`

	Archetype string     `json:"archetype,omitempty"`
	Status    string     `json:"status,omitempty"`
	Reason    job.Reason `json:"reason,omitempty"`
	Cause     string     `json:"cause,omitempty"`
	Candidate *Candidate `json:"candidate,omitempty"`

	Goal               string   `json:"goal,omitempty"`
	Command            string   `json:"run,omitempty"`
	DoneWhen           []string `json:"done_when,omitempty"`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitempty"`
	DependsOn          []string `json:"depends_on,omitempty"`
	Allowed            []string `json:"allowed_artifacts,omitempty"`
	Forbidden          []string `json:"forbidden_artifacts,omitempty"`

	Summary    string               `json:"summary,omitempty"`
	Commits    []Commit             `json:"commits,omitempty"`
	Checks     []job.CheckResult    `json:"checks,omitempty"`
	Violations []job.Violation      `json:"violations,omitempty"`
	Conflicts  []schedule.Conflict  `json:"conflicts,omitempty"`
	Settled    []report.SettledHunk `json:"settled,omitempty"`
	Verdicts   []report.Verdict     `json:"verdicts,omitempty"`
	Attempts   []Attempt            `json:"attempts,omitempty"`
	Rounds     []*Round             `json:"comment_rounds,omitempty"`
	Next       []report.Step        `json:"next,omitempty"`
	Diff       Diff                 `json:"diff"`
	// Unfinished is set while an attempt is under way, and says what Diff holds of it. Diff then has no commit.
	Unfinished string `json:"unfinished,omitempty"`

	underWay *underWay
}

// Commit is one commit of a branch.
type Commit struct {
	ID      string `json:"id"`
	Author  string `json:"author"`
	Subject string `json:"subject"`
}

// Attempt is how one of a worker's attempts ended.
type Attempt struct {
	Number  int        `json:"number"`
	Outcome string     `json:"outcome"`
	Reason  job.Reason `json:"reason,omitempty"`
	Cause   string     `json:"cause,omitempty"`
}

// Run is what concerns a run as a whole.
type Run struct {
	ID      string           `json:"id"`
	Goal    string           `json:"goal,omitempty"`
	Status  schedule.Status  `json:"status"`
	Barrier schedule.Barrier `json:"barrier_status"`
	Cause   string           `json:"cause,omitempty"`
	Target  string           `json:"target"`
	Base    string           `json:"base"`
	Usage   string           `json:"usage,omitempty"`

	Validation []job.CheckResult   `json:"validation,omitempty"`
	Verdicts   []report.Verdict    `json:"verdicts,omitempty"`
	Shared     []report.SharedPath `json:"shared_paths,omitempty"`
	Timeline   []Interval          `json:"timeline,omitempty"`
	Notes      []string            `json:"notes,omitempty"`
	Next       []report.Step       `json:"next,omitempty"`
}

// Interval is one job on a run's timeline.
type Interval struct {
	Worker  string    `json:"worker,omitempty"`
	Kind    job.Kind  `json:"kind"`
	Label   string    `json:"label"`
	Outcome string    `json:"outcome"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
}
