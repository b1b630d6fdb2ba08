// Package typed reads what workers say: typed reports, signals and verdicts.
// It is generous about form, because models are loose with it, and strict about
// origin: text that merely repeats the prompt is ignored.
package typed

import (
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

// Final reports whether r is a worker's last word, as opposed to news on the way.
func Final(r job.Report) bool {
	return r.Type == job.ReportReady || r.Type == job.ReportBlocked || r.Type == job.ReportFailed
}

// Reports returns the typed reports in text, in order. Those in mid-sentence may
// only be talked about, and come apart; there, `status` is no stand-in for `type`.
func (p *Prompt) Reports(text string) (said, mentioned []job.Report) {
	for at, o := range objects(text) {
		switch r, ok := o.report(); {
		case !ok || p.quotesObject(text, at):
		case standsAlone(text, at):
			said = append(said, r)
		case Type(o.text("type")) != "":
			mentioned = append(mentioned, r)
		}
	}
	return said, mentioned
}

func (o object) report() (job.Report, bool) {
	kind := Type(o.text("type"))
	if kind == "" {
		kind = Type(o.text("status", "signal"))
	}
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

func (o object) findings() []job.Finding { return each(o.list("findings", "issues"), finding) }

func finding(raw json.RawMessage) job.Finding {
	o := asObject(raw)
	f := job.Finding{
		File:     o.text("file", "path"),
		Severity: strings.ToLower(o.text("severity")),
		Summary:  o.text("summary", "message", "description", "issue", "finding", "title", "text"),
	}
	firstLine, _, _ := strings.Cut(o.text("line"), "-")
	if line, err := strconv.Atoi(firstLine); err == nil {
		f.Line = line
	}
	if f.Summary == "" {
		f.Summary = asText(raw)
	}
	return f
}

func limitation(raw json.RawMessage) job.Limitation {
	o := asObject(raw)
	l := job.Limitation{Reason: o.text("reason", "summary"), Affected: strings.Join(o.texts("affected"), ", ")}
	if l.Reason == "" {
		l.Reason = asText(raw)
	}
	return l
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
	for line := range p.ownLines(message) {
		if isComplete(line) {
			report, ok = job.Report{Type: job.ReportReady}, true
		} else if rest, found := strings.CutPrefix(strings.TrimLeft(line, emphasis), TaskBlocked); found {
			if why, colon := strings.CutPrefix(strings.TrimLeft(rest, emphasis), ":"); colon || why == "" {
				report, ok = job.Report{Type: job.ReportBlocked, Question: strings.Trim(why, "* \t\r\n")}, true
			}
		}
	}
	return report, ok
}

func isComplete(line string) bool { return strings.Trim(line, emphasis+".!") == TaskComplete }

// OwnError returns the error that a message holds in the form of an agent's
// result object, as it does when a command wraps an agent's own program.
func (p *Prompt) OwnError(message string) (text string, ok bool) {
	for at, o := range objects(message) {
		if o.get("iserror") != nil && standsAlone(message, at) && !p.quotesObject(message, at) {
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
