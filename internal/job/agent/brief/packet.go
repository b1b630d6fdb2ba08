// Package brief tells a worker its task: as a packet for programs, and as a
// prompt for models. Both hold the same facts, and of other workers only their
// typed reports.
package brief

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// Brief is everything that one job is told.
type Brief struct {
	// Warnings are for the person: something that the plan names was left out.
	Warnings []string

	root       string
	dir        string
	job        job.Job
	files      []file
	unread     []string // files of the context for which there is no room
	skills     []skill
	change     change
	candidates []candidate
	// beneath is the diff from where the carried work started to where the job does.
	beneath string
	earlier *earlierPacket
	// subjects are those of the target's latest commits.
	subjects []string

	withheld     Withheld
	withheldDiff string
}

// New gathers the brief of a job that runs in the worktree dir. root is the
// user's checkout, which may override role files and hold skills.
func New(ctx context.Context, root, dir string, j job.Job, withheld Withheld) (*Brief, error) {
	// A run on a machine with no checkout: its workers cannot change these files.
	if root == "" && j.Run != "" {
		root = dir
	}
	b := &Brief{root: root, dir: dir, job: j, withheld: withheld}
	if err := b.gatherFiles(ctx); err != nil {
		return nil, fmt.Errorf("gather context files: %w", err)
	}
	b.gatherSkills()
	b.gatherEarlier(ctx)
	b.gatherSubjects(ctx)
	if err := b.gatherChange(ctx); err != nil {
		return nil, fmt.Errorf("read the change to review: %w", err)
	}
	if err := b.gatherCandidates(ctx); err != nil {
		return nil, fmt.Errorf("read the candidates: %w", err)
	}
	if err := b.gatherBeneath(ctx); err != nil {
		return nil, fmt.Errorf("read what has changed beneath the work: %w", err)
	}
	if len(withheld.Paths) > 0 {
		var err error
		if b.withheldDiff, err = Diff(ctx, dir, withheld.Target, j.Start, withheld.Paths...); err != nil {
			return nil, fmt.Errorf("read the change to the agent's settings: %w", err)
		}
	}
	return b, nil
}

// Role is what the worker acts as: its archetype, the name of a review,
// "adjudicator", "controller" or "picker".
func (b *Brief) Role() string { return cmp.Or(b.specialRole(), string(b.job.Worker.Archetype)) }

func (b *Brief) specialRole() string {
	switch b.job.Kind {
	case job.Review:
		return b.job.Briefing.Role
	case job.Resolve:
		return "adjudicator"
	case job.Consult:
		return cmp.Or(b.job.Briefing.Role, "controller")
	}
	return ""
}

func (b *Brief) warnf(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

// packet holds the contract's fields that orch fills in before the work.
type packet struct {
	RunID              string        `json:"run_id"`
	WorkerID           string        `json:"worker_id"`
	ControllerRuntime  string        `json:"controller_runtime"`
	PlatformAdapter    string        `json:"platform_adapter"`
	TaskID             string        `json:"task_id"`
	PaperType          string        `json:"paper_type"`
	Topic              string        `json:"topic"`
	Goal               string        `json:"goal"`
	FunctionalRole     string        `json:"functional_role"`
	RequiredSkills     []string      `json:"required_skills,omitempty"`
	RequiredMCP        []string      `json:"required_mcp,omitempty"`
	AllowedArtifacts   []string      `json:"allowed_artifacts,omitempty"`
	ForbiddenArtifacts []string      `json:"forbidden_artifacts,omitempty"`
	ArtifactsRead      []string      `json:"artifacts_read,omitempty"`
	Warnings           []string      `json:"warnings,omitempty"`
	Status             string        `json:"status"`
	Context            packetContext `json:"context"`
}

type packetContext struct {
	TaskID           string             `json:"taskId"`
	Task             task               `json:"task"`
	Goal             string             `json:"goal"`
	Design           string             `json:"design"`
	Constraints      []string           `json:"constraints"`
	WorkingDirectory string             `json:"workingDirectory"`
	CommitPrefix     string             `json:"commitPrefix"`
	Verification     []string           `json:"verification"`
	StopConditions   []string           `json:"stopConditions"`
	Files            map[string]file    `json:"files"`
	UnreadFiles      []string           `json:"unreadFiles,omitempty"`
	Findings         []workerReport     `json:"findings"`
	PreviousAttempts []previousAttempt  `json:"previousAttempts"`
	Answers          []job.Answer       `json:"answers"`
	Comments         []job.Comment      `json:"comments,omitempty"`
	Messages         []job.Message      `json:"messages,omitempty"`
	Gaps             []job.Gap          `json:"gaps,omitempty"`
	MergePolicy      plan.Policy        `json:"mergePolicy,omitempty"`
	Conflicted       []string           `json:"conflicted,omitempty"`
	ChangedBeneath   string             `json:"changedBeneath,omitempty"`
	Follows          *earlierPacket     `json:"follows,omitempty"`
	Question         string             `json:"question,omitempty"`
	Candidates       []candidate        `json:"candidates,omitempty"`
	Review           *reviewPacket      `json:"review,omitempty"`
	PriorFeedback    *priorReviewPacket `json:"prior_feedback,omitempty"`
}

type task struct {
	Title      string   `json:"title"`
	Do         string   `json:"do"`
	DoneWhen   []string `json:"doneWhen"`
	Acceptance []string `json:"acceptance"`
}

type workerReport struct {
	Worker string `json:"worker"`
	job.Report
}

type previousAttempt struct {
	job.Feedback
	Issues []job.Finding `json:"issues"`
}

type reviewPacket struct {
	Role string `json:"role"`
	job.Change
	Diff        string            `json:"diff"`
	Checks      []job.CheckResult `json:"checks"`
	MergeReport string            `json:"mergeReport,omitempty"`
}

type priorReviewPacket struct {
	job.PriorReview
	DiffSince string `json:"diff_since"`
}

// Packet is the contract's run packet, filled in, plus the task's context.
func (b *Brief) Packet(adapter string) ([]byte, error) {
	const name = "templates/worker-run-packet.json"
	template, err := content.Read(b.root, name)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(template, &fields) // any failure leaves it nil
	if fields == nil {
		return nil, fmt.Errorf("%s/%s is not a JSON object: correct or remove it", content.OverrideDir, name)
	}
	filled, err := json.Marshal(b.packet(adapter))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(filled, &fields); err != nil {
		return nil, err
	}
	return json.MarshalIndent(fields, "", "  ")
}

func (b *Brief) packet(adapter string) packet {
	p, w := b.job.Plan, b.job.Worker
	return packet{
		RunID: b.job.Run, WorkerID: w.ID, ControllerRuntime: p.ControllerRuntime, PlatformAdapter: adapter,
		TaskID: p.TaskID, PaperType: p.PaperType, Topic: p.Topic, Goal: w.Goal, FunctionalRole: cmp.Or(b.specialRole(), w.FunctionalRole),
		RequiredSkills: w.RequiredSkills, RequiredMCP: w.RequiredMCP,
		AllowedArtifacts: w.AllowedArtifacts, ForbiddenArtifacts: w.ForbiddenArtifacts,
		ArtifactsRead: paths(b.files), Warnings: b.Warnings, Status: "running", Context: b.context(),
	}
}

func (b *Brief) context() packetContext {
	p, w, told := b.job.Plan, b.job.Worker, b.job.Briefing
	c := packetContext{
		TaskID: w.ID,
		Task:   task{Title: title(w), Do: w.Goal, DoneWhen: list(w.DoneWhen), Acceptance: list(w.AcceptanceCriteria)},
		Goal:   p.Goal, Design: p.Design, Constraints: list(p.Constraints),
		WorkingDirectory: b.dir, CommitPrefix: w.CommitPrefix,
		Verification: list(w.Verification), StopConditions: list(w.StopConditions),
		Files: map[string]file{}, UnreadFiles: b.unread, Findings: []workerReport{}, PreviousAttempts: []previousAttempt{},
		Answers: list(told.Answers), Comments: told.Comments, Messages: told.Messages, Gaps: told.Gaps, Conflicted: b.job.Conflicted, ChangedBeneath: b.beneath, Follows: b.earlier, Question: told.Question,
		Candidates: b.candidates,
	}
	for _, f := range b.files {
		c.Files[f.Path] = f
	}
	for _, f := range told.Findings {
		c.Findings = append(c.Findings, workerReport{f.Worker, f.Report})
	}
	for _, f := range told.Previous {
		c.PreviousAttempts = append(c.PreviousAttempts, previousAttempt{f, list(f.Issues)})
	}
	if b.synthesizes() {
		c.MergePolicy = p.Merge.Policy
	}
	if b.job.Kind == job.Review {
		c.Review = &reviewPacket{told.Role, b.job.Subject, b.change.diff, list(told.Checks), told.MergeReport}
	}
	if told.Prior != nil {
		c.PriorFeedback = &priorReviewPacket{*told.Prior, b.change.since}
	}
	return c
}

// list makes an empty list [] in JSON, not null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
