package job

import (
	"encoding/json"
	"fmt"

	"github.com/orch/orch/internal/text"
)

// ReportType is what a typed report says.
type ReportType string

// The five typed reports.
const (
	ReportProgress ReportType = "progress"
	ReportReady    ReportType = "ready"
	ReportBlocked  ReportType = "blocked"
	ReportFailed   ReportType = "failed"
	ReportHandback ReportType = "handback"
)

// Report is a worker's word. orch passes it on, and never takes it as proof.
type Report struct {
	Type     ReportType `json:"type"`
	Summary  string     `json:"summary,omitempty"`
	Question string     `json:"question,omitempty"`
	Paths    []string   `json:"paths,omitempty"`

	FilesTouched       []string      `json:"files_touched,omitempty"`
	VerificationRun    []string      `json:"verification_run,omitempty"`
	Confidence         *float64      `json:"confidence,omitempty"`
	Findings           []Finding     `json:"findings,omitempty"`
	Warnings           []string      `json:"warnings,omitempty"`
	Limitations        []Limitation  `json:"limitations,omitempty"`
	Dispositions       []Disposition `json:"dispositions,omitempty"`
	RequiresTestReview bool          `json:"requiresTestReview,omitempty"`

	// CommitMessage is what the worker would have its commit say.
	CommitMessage string `json:"commit_message,omitempty"`

	// Data is a typed answer that the worker's role asks for, such as a planner's tasks.
	Data json.RawMessage `json:"data,omitempty"`
}

// Finding is something that a worker or reviewer noticed.
type Finding struct {
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Severity string `json:"severity,omitempty"`
	Summary  string `json:"summary"`
}

func (f Finding) String() string {
	switch {
	case f.File == "":
		return f.Summary
	case f.Line == 0:
		return fmt.Sprintf("%s: %s", text.Path(f.File), f.Summary)
	}
	return fmt.Sprintf("%s:%d: %s", text.Path(f.File), f.Line, f.Summary)
}

// Limitation is something that a worker could not verify.
type Limitation struct {
	Reason   string `json:"reason"`
	Affected string `json:"affected,omitempty"`
}

// Disposition is what a builder did about a reviewer's finding.
type Disposition struct {
	Finding string `json:"finding"`
	Applied bool   `json:"applied"`
	Reason  string `json:"reason,omitempty"`
}

// Decision is a reviewer's ruling.
type Decision string

// The decisions. Of one worker's review, Revise and Block both send the
// findings back; of the final review, Block lands nothing.
const (
	Accept Decision = "accept"
	Revise Decision = "revise"
	Block  Decision = "block"
)

// Verdict is a reviewer's answer.
type Verdict struct {
	Decision   Decision  `json:"decision"`
	Findings   []Finding `json:"findings,omitempty"`
	Confidence *float64  `json:"confidence,omitempty"`
}

// StubDetected is the severity of a finding that says that a dependency left a
// placeholder where its task asked for behaviour.
const StubDetected = "stub_detected"
