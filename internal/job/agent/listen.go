package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/typed"
	"github.com/orch/orch/internal/text"
)

// proseKept is how much of an answer in prose is passed on.
const proseKept = 16 << 10

// listener collects what one run of a worker says.
type listener struct {
	inv    *invocation
	prompt *typed.Prompt
	report func(job.Report)
	stop   func()

	// last is the worker's last word, if it has given one.
	last job.Report
	// unread holds the lines that are no report by themselves.
	unread strings.Builder
	// whole holds all lines of a reviewer or a validator.
	whole strings.Builder
	// lost means that some of the report file could not be read.
	lost bool
}

// listen passes on the reports in the report file until finish is called.
func (inv *invocation) listen(prompt string, report func(job.Report)) *listener {
	l := &listener{inv: inv, report: report, prompt: typed.NewPrompt(inv.masker.String(prompt))}
	l.stop = (&follower{path: inv.path(reportFile), line: l.line, warn: l.lose}).start()
	return l
}

func (l *listener) warn(warning string) { l.inv.notef("%s: %s", l.inv.name(), warning) }

func (l *listener) lose(warning string) {
	l.lost = true
	l.warn(warning)
}

func (l *listener) line(line string) {
	line = l.inv.masker.String(line)
	reviews := l.inv.Job.Kind == job.Review
	switch {
	case !reviews && !l.inv.validates():
	case l.whole.Len() < maxLine:
		l.whole.WriteString(line)
	default:
		l.lose(fmt.Sprintf("ORCH_REPORT is longer than the limit of %d bytes", maxLine))
	}
	if !reviews && !l.take(line) && l.unread.Len() < maxLine {
		l.unread.WriteString(line)
	}
}

// take passes on the reports in a text, and says whether there were any.
func (l *listener) take(said string) bool {
	reports := l.prompt.Reports(said)
	for _, report := range reports {
		if typed.Final(report) {
			l.last = report
		}
		l.report(report)
	}
	return len(reports) > 0
}

func (l *listener) finish() {
	l.stop()
	// What is left may be one object over several lines.
	rest := strings.TrimSpace(l.unread.String())
	if rest != "" && !l.take(rest) {
		l.warn(fmt.Sprintf("ignored text in ORCH_REPORT that is no typed report: %s", text.Clip(text.FirstLine(rest), 80)))
	}
}

// verdict is what a reviewer or a validator has ruled, or nil if that is unclear.
func (l *listener) verdict(message string) *job.Verdict {
	read := l.prompt.Verdict
	if l.inv.validates() {
		read = l.prompt.Validation
	}
	verdict := read(message, l.whole.String())
	if l.lost && !refuses(verdict) {
		return nil
	}
	return verdict
}

func refuses(v *job.Verdict) bool { return v != nil && v.Decision != job.Accept }

// lastWord adds an agent's final message to what it has reported. A bare
// TASK_COMPLETE says less than any report, and so overrules none. The answer is
// not understood if it holds a last word that does not count, and none that does.
func (l *listener) lastWord(message string) (last job.Report, understood bool) {
	l.take(message)
	signal, ok := l.prompt.Signal(message)
	if ok && (l.last.Type == "" || signal.Type == job.ReportBlocked && l.last.Type == job.ReportReady) {
		l.last = signal
	}
	if l.inv.validates() && l.last.Type != job.ReportBlocked && l.last.Type != job.ReportFailed {
		switch verdict := l.verdict(message); {
		case refuses(verdict):
			l.takeRefusal(*verdict, message)
		case verdict != nil:
			l.last.Type = job.ReportReady
		case l.last.Type == job.ReportReady:
			return job.Report{}, false
		}
	}
	if l.last.Type == "" && l.prompt.ShowsReport(message) {
		return job.Report{}, false
	}
	// Prose is all that an explorer or the controller may have to give. A
	// builder's is its transcript, which no other worker may see.
	j := l.inv.Job
	answersInProse := j.Kind == job.Consult || j.Kind == job.Work && j.Worker.Archetype == archetypes.Explorer
	if answersInProse && l.last.Summary == "" && l.last.Findings == nil && l.last.Data == nil && l.last.Type != job.ReportBlocked {
		l.last.Summary = text.Clip(l.prompt.Prose(message), proseKept)
	}
	return l.last, true
}

// takeRefusal makes a failed report of a validator's no.
func (l *listener) takeRefusal(refusal job.Verdict, message string) {
	words := []string{l.last.Summary}
	for _, finding := range refusal.Findings {
		words = append(words, finding.String())
	}
	if len(refusal.Findings) == 0 {
		words = append(words, l.prompt.Prose(message))
	} else {
		l.last.Findings = refusal.Findings
	}
	l.last.Type, l.last.Summary = job.ReportFailed, text.Clip(strings.TrimSpace(strings.Join(slices.Compact(words), "\n")), proseKept)
	l.report(l.last)
}

// endByReport ends the job as the worker's last report says.
func (inv *invocation) endByReport(report job.Report) {
	inv.result.Report = report
	switch report.Type {
	case job.ReportReady:
		inv.result.Signal = typed.TaskComplete
		inv.end(job.Passed, "", "")
	case job.ReportBlocked:
		inv.result.Signal = typed.TaskBlocked
		inv.result.Report.Question = cmp.Or(report.Question, "I am blocked, and did not say by what. How should I go on?")
		inv.end(job.Blocked, job.ReasonQuestion, inv.result.Report.Question)
	case job.ReportFailed:
		inv.end(job.Failed, job.ReasonAgent, cmp.Or(report.Summary, "it reported failure, and gave no reason"))
	default:
		inv.result.Signal = typed.NoSignal
		inv.end(job.Passed, "", "")
	}
}
