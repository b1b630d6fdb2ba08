// Package typed reads what workers say: typed reports, signals and verdicts.
// It is generous about spelling, because models are loose with it, and strict about
// origin: text that is quoted, or that repeats the prompt, never counts.
package typed

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/job"
)

// The signals with which an attempt can end.
const (
	TaskComplete = "TASK_COMPLETE"
	TaskBlocked  = "TASK_BLOCKED"
	NoSignal     = "NO_SIGNAL"
)

// Type returns the type of report that label stands for, or "".
func Type(label string) job.ReportType {
	switch fold(label) {
	case "progress", "inprogress", "working", "update":
		return job.ReportProgress
	case "ready", "done", "complete", "completed", "taskcomplete", "finished", "pass", "passed", "success", "succeeded", "approved":
		return job.ReportReady
	case "blocked", "taskblocked", "escalationneeded", "escalate", "escalation", "question", "needsinput":
		return job.ReportBlocked
	case "failed", "fail", "failure", "stubdetected":
		return job.ReportFailed
	case "handback", "handoff":
		return job.ReportHandback
	}
	return ""
}

// Final reports whether r is a worker's last word, as opposed to progress.
func Final(r job.Report) bool {
	return r.Type == job.ReportReady || r.Type == job.ReportBlocked || r.Type == job.ReportFailed
}

// Reports returns the typed reports in text, in order. Each has its lines to itself,
// or ends a line after a whole sentence.
func (p *Prompt) Reports(text string) []job.Report {
	var reports []job.Report
	for _, s := range p.statements(text) {
		r, ok := s.object.report()
		// Words after it cannot take back that the work is not done.
		if ok && (s.alone || s.followsSentence(text) || s.leads && r.Type != job.ReportReady) {
			reports = append(reports, r)
		}
	}
	return reports
}

// ShowsReport reports whether a message holds a last word anywhere, even in a
// quotation. If it has said none, it may have meant that one.
func (p *Prompt) ShowsReport(message string) bool {
	for start := nextObject(message, span{0, len(message)}); start >= 0; {
		at, o := readObject(message, start)
		if r, _ := o.report(); Final(r) && !p.holds(message[at.start:at.end]) {
			return true
		}
		start = nextObject(message, span{at.end, len(message)})
	}
	return false
}

func (o object) reportType() job.ReportType {
	return cmp.Or(Type(o.text("type")), Type(o.text("status", "signal")))
}

func (o object) report() (job.Report, bool) {
	kind := o.reportType()
	if kind == "" {
		return job.Report{}, false
	}
	r := job.Report{
		Type:               kind,
		Summary:            o.text("summary", "message", "answer", "text", "reason"),
		Paths:              o.texts("paths"),
		FilesTouched:       o.texts("filestouched", "filesmodified", "fileschanged"),
		VerificationRun:    o.texts("verificationrun"),
		Confidence:         o.confidence(),
		Findings:           o.findings(),
		Warnings:           o.texts("warnings"),
		Limitations:        each(o.list("limitations", "verificationlimitations"), limitation),
		Dispositions:       each(o.list("dispositions"), disposition),
		RequiresTestReview: o.flag("requirestestreview"),
		CommitMessage:      o.text("commitmessage"),
		Data:               o.get("data"),
	}
	if fold(o.text("type")) == "stubdetected" || fold(o.text("status")) == "stubdetected" {
		for i := range r.Findings {
			r.Findings[i].Severity = job.StubDetected
		}
	}
	if kind == job.ReportBlocked {
		r.Question = o.text("question", "reason", "summary", "message", "text")
	}
	return r, true
}

func each[T any](items []json.RawMessage, read func(json.RawMessage) T) []T {
	var all []T
	for _, item := range items {
		all = append(all, read(item))
	}
	return all
}

func (o object) rawFindings() []json.RawMessage {
	return append(o.list("findings"), o.list("issues")...)
}

func (o object) findings() []job.Finding { return each(o.rawFindings(), finding) }

func finding(raw json.RawMessage) job.Finding {
	o := asObject(raw)
	f := job.Finding{
		File:     o.text("file", "path"),
		Severity: strings.ToLower(o.text("severity")),
		Summary:  cmp.Or(o.text("summary", "message", "description", "issue", "finding", "title", "text"), asText(raw)),
	}
	firstLine, _, _ := strings.Cut(o.text("line"), "-")
	f.Line, _ = strconv.Atoi(firstLine) // 0 is no line
	return f
}

func limitation(raw json.RawMessage) job.Limitation {
	o := asObject(raw)
	return job.Limitation{Reason: cmp.Or(o.text("reason", "summary"), asText(raw)), Affected: strings.Join(o.texts("affected"), ", ")}
}

func disposition(raw json.RawMessage) job.Disposition {
	o := asObject(raw)
	if o == nil {
		return job.Disposition{Finding: asText(raw)}
	}
	return job.Disposition{
		Finding: o.text("finding", "summary", "id"),
		Applied: o.flag("applied", "disposition", "action", "status"),
		Reason:  o.text("reason"),
	}
}

// Signal returns the report that the last signal in a final message stands for.
func (p *Prompt) Signal(message string) (report job.Report, ok bool) {
	for _, s := range p.statements(message) {
		why, asks := question(s.line)
		switch {
		case !asks && !isComplete(s.line), p.repeatsLine(message, s.span):
		case asks:
			report, ok = job.Report{Type: job.ReportBlocked, Question: why}, true
		default:
			report, ok = job.Report{Type: job.ReportReady}, true
		}
	}
	return report, ok
}

// question reads a line such as "TASK_BLOCKED: which port?".
func question(line string) (why string, ok bool) {
	rest, found := strings.CutPrefix(strings.TrimLeft(line, emphasis), TaskBlocked)
	why, colon := strings.CutPrefix(strings.TrimLeft(rest, emphasis), ":")
	return strings.Trim(why, "* \t\r\n"), found && (colon || why == "")
}

func isComplete(line string) bool { return strings.Trim(line, emphasis+".!") == TaskComplete }

// OwnError returns the error that a message holds in the form of an agent's
// result object, as it does when a command wraps an agent's own program.
func (p *Prompt) OwnError(message string) (text string, ok bool) {
	for _, s := range p.statements(message) {
		if o := s.object; s.leads && o.get("iserror") != nil {
			text, ok = o.text("result", "error", "message", "summary"), o.flag("iserror")
		}
	}
	return text, ok
}

// Prose returns a message less its signal, or "" if it only repeats the prompt.
func (p *Prompt) Prose(message string) string {
	var prose strings.Builder
	for line := range strings.Lines(message) {
		if !isComplete(line) {
			prose.WriteString(line)
		}
	}
	if p.holds(message) {
		return ""
	}
	return strings.TrimSpace(prose.String())
}
