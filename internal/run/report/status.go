// Package report puts a run's state into words and JSON: the files in
// .orch/runs/, the status object, the closing summary and progress lines.
// Everything here follows from the journal alone.
package report

import (
	"path/filepath"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// Status is what `orch status --json` prints. Its schema is content/schemas/status.schema.json.
type Status struct {
	RunID         string           `json:"run_id"`
	Status        schedule.Status  `json:"status"`
	BarrierStatus schedule.Barrier `json:"barrier_status"`
	Phase         archetypes.Phase `json:"phase"`
	Detail        string           `json:"detail,omitempty"`
	Goal          string           `json:"goal,omitempty"`

	Target      string `json:"target"`
	Base        string `json:"base"`
	Integration string `json:"integration"`
	Landed      string `json:"landed,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`

	StartedAt  time.Time         `json:"started_at"`
	UpdatedAt  time.Time         `json:"updated_at"`
	Validation []job.CheckResult `json:"validation"`
	Usage      job.Usage         `json:"usage"`
	Notes      []string          `json:"notes"`
	Next       []Step            `json:"next"`
	Reports    Paths             `json:"reports"`
	Workers    []WorkerStatus    `json:"workers"`
	Groups     []GroupStatus     `json:"groups,omitempty"`
}

// Paths are where a run's reports are.
type Paths struct {
	TaskState   string `json:"task_state"`
	MergeReport string `json:"merge_report"`
	Delegation  string `json:"delegation"`
}

// WorkerStatus is one worker in a [Status].
type WorkerStatus struct {
	ID          string               `json:"id"`
	Archetype   archetypes.Archetype `json:"archetype"`
	Status      schedule.TaskStatus  `json:"status"`
	Reason      job.Reason           `json:"reason"`
	Detail      string               `json:"detail,omitempty"`
	Question    string               `json:"question,omitempty"`
	Summary     string               `json:"summary,omitempty"`
	Attempts    int                  `json:"attempts"`
	Branch      string               `json:"branch"`
	Commit      string               `json:"commit"`
	Landed      bool                 `json:"landed"`
	CandidateOf string               `json:"candidate_of,omitempty"`

	FilesChanged []string            `json:"files_changed"`
	Violations   []job.Violation     `json:"violations"`
	Conflicts    []schedule.Conflict `json:"conflicts"`
	Limitations  []job.Limitation    `json:"limitations,omitempty"`
	Messages     []schedule.Message  `json:"messages,omitempty"`
	Usage        job.Usage           `json:"usage,omitzero"`
}

// NewStatus describes run for tools.
func NewStatus(run *store.Run) Status {
	status := Status{
		RunID: run.ID, Status: run.Standing(), BarrierStatus: run.Barrier(), Phase: run.Phase,
		Detail: run.Detail, Goal: run.Plan.Goal,
		Target: run.Plan.Target, Base: Base(run), Integration: run.Integration, PullRequest: run.ProposalURL,
		StartedAt: run.StartedAt, UpdatedAt: run.UpdatedAt,
		Validation: list(Validation(run)), Usage: Usage(run.Jobs), Notes: list(run.Notes), Next: list(NextSteps(run)),
		Reports: pathsOf(run), Workers: make([]WorkerStatus, len(run.Tasks)),
	}
	if landing := lastLanding(run); landing != nil {
		status.Landed = landing.To.Commit
	}
	for i, t := range run.Tasks {
		status.Workers[i] = workerStatus(run, t)
	}
	for _, g := range run.Groups {
		status.Groups = append(status.Groups, groupStatus(run, g))
	}
	return status
}

func workerStatus(run *store.Run, t *schedule.Task) WorkerStatus {
	status := WorkerStatus{
		ID: t.ID, CandidateOf: t.Spec.CandidateOf, Archetype: t.Spec.Archetype, Status: Standing(run, t), Reason: t.Reason,
		Detail: t.Detail, Summary: t.Report.Summary, Attempts: t.Current().Number,
		Branch: run.Branch(t), Commit: t.Result().Commit, Landed: t.Landed(),
		FilesChanged: t.Result().Paths(), Violations: list(t.Violations), Conflicts: list(t.Conflicts),
		Limitations: openLimitations(run, t), Messages: t.Messages(), Usage: Usage(t.Jobs),
	}
	if Asks(t) {
		status.Question = t.Detail
	}
	return status
}

func pathsOf(run *store.Run) Paths {
	dir := run.ReportDir()
	return Paths{
		TaskState:   filepath.Join(dir, "task_state.md"),
		MergeReport: filepath.Join(dir, "merge-report.md"),
		Delegation:  filepath.Join(dir, "delegation.json"),
	}
}

// list makes an empty list [] in JSON, and not null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
