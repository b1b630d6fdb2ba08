package diffview

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// Terminal draws reviews as text. The zero value is plain, for a pipe.
type Terminal struct {
	text.Screen
	// Shades colours the lines of a diff. Without them, lines are red and green.
	Shades *Shades
}

// printer writes lines. Its writer keeps the first error.
type printer struct {
	Terminal
	out *bufio.Writer
}

func (p printer) println(lines ...string) {
	for _, line := range lines {
		_, _ = p.out.WriteString(line + "\n")
	}
}

// Write draws a run as one row per worker, and anything else change by change.
func (t Terminal) Write(w io.Writer, r *Review, depth Depth) error {
	p := printer{t, bufio.NewWriter(w)}
	if r.Run != nil {
		p.overview(r)
		return p.out.Flush()
	}
	if len(r.Groups) > 0 {
		return p.writeGroup(r, depth)
	}
	for i, c := range r.Changes {
		if i > 0 {
			p.println("")
		}
		p.brief(c)
		if c.Unfinished != "" {
			p.println(p.Hang("", p.Paint(text.Cyan, c.Unfinished)))
		}
		if c.Unfinished == "" || c.Diff.Base != "" {
			p.stat(&c.Diff)
		}
		for _, f := range c.Diff.Files {
			// Flushing fills a pager's first screen at once, and ends the work when it quits.
			if err := p.out.Flush(); err != nil {
				return err
			}
			if depth == WithLines {
				p.file(c, f)
			}
		}
		p.steps(c.Next)
	}
	return p.out.Flush()
}

func (p printer) overview(r *Review) {
	run := r.Run
	status := string(run.Status)
	if run.Barrier == "degraded" {
		status += ", in part"
	}
	p.println(fmt.Sprintf("Run %s onto %s: %s", run.ID, text.Line(run.Target), p.Paint(report.Tone(string(run.Status)), status)))
	if run.Goal != "" {
		p.println(p.Fit(p.Paint(text.Faint, text.FirstLine(run.Goal))))
	}
	heads := []string{"WORKER", "STATUS", "FILES", "LINES", "VIOLATIONS", "CONFLICTS", "CHECKS", "VERDICT"}
	rows := [][]string{text.Each(heads, func(head string) string { return p.Paint(text.Faint, head) })}
	for _, c := range r.Changes {
		row := []string{
			c.Name, p.status(c), p.tally(text.Plain, "", len(c.Diff.Files)), p.counts(c.Diff.Added, c.Diff.Deleted),
			p.tally(text.Red, "", len(c.Violations)), p.conflictScore(c), p.checkScore(c.Checks), p.verdict(c.Verdicts),
		}
		rows = append(rows, text.Each(row, func(cell string) string { return cmp.Or(cell, p.Paint(text.Faint, "-")) }))
	}
	p.println("")
	p.println(text.Columns(rows)...)
	for _, g := range r.Groups {
		p.println("")
		p.compare(g, r.Changes)
	}
	p.steps([]report.Step{
		{Command: "orch review ID", Why: "one worker's brief, checks and diff"},
		{Command: "orch review --html review.html", Why: "all of it as one page"},
	})
}

func (p printer) steps(steps []report.Step) {
	if len(steps) > 0 {
		p.println("")
		p.println(report.StepLines(p.Screen, steps)...)
	}
}

func (p printer) status(c *Change) string {
	status := c.Status
	if c.Candidate != nil && c.Status == string(schedule.TaskSkipped) {
		status = c.Candidate.Standing
	}
	if c.Reason != "" {
		status += " (" + string(c.Reason) + ")"
	}
	return p.Paint(report.Tone(c.Status), status)
}

// tally is n after its sign, or "" if it is 0.
func (p printer) tally(style text.Style, sign string, n int) string {
	if n == 0 {
		return ""
	}
	return p.Paint(style, sign+text.Number(int64(n)))
}

func (p printer) conflictScore(c *Change) string {
	if n := len(c.Settled); n > 0 {
		return p.Paint(text.Yellow, text.Number(int64(n))+" settled")
	}
	return p.tally(text.Red, "", len(c.Conflicts))
}

func (p printer) counts(added, deleted int) string {
	return text.Join(" ", p.tally(text.Green, "+", added), p.tally(text.Red, "-", deleted))
}

func (p printer) checkScore(checks []job.CheckResult) string {
	if len(checks) == 0 {
		return ""
	}
	failed := len(slices.DeleteFunc(slices.Clone(checks), report.CheckPassed))
	style := text.Green
	if failed > 0 {
		style = text.Red
	}
	return p.Paint(style, fmt.Sprintf("%d/%d", len(checks)-failed, len(checks)))
}

// verdict is the first objection, or else the acceptance of all.
func (p printer) verdict(verdicts []report.Verdict) string {
	var decision job.Decision
	for _, v := range verdicts {
		if decision == "" || decision == job.Accept {
			decision = v.Decision
		}
	}
	return p.Paint(report.Tone(string(decision)), string(decision))
}

// labelWidth fits the longest label of a brief.
const labelWidth = 12

// maxListed bounds each list in a brief; --json has them whole.
const maxListed = 20

func (p printer) brief(c *Change) {
	p.println(text.Join("  ", p.Paint(text.Bold, text.Line(c.Name)), p.status(c)))
	var branch, span string
	if c.Branch != c.Name {
		branch = c.Branch
	}
	if c.Diff.Commit != "" {
		span = text.ShortID(c.Diff.Base) + ".." + text.ShortID(c.Diff.Commit)
	}
	p.println(p.Paint(text.Faint, text.Line(text.Join(" · ", c.Archetype, branch, text.After("against ", c.Against), span))), "")

	inner := p.Screen
	inner.Width = max(0, inner.Width-labelWidth)
	cause, more, _ := strings.Cut(strings.TrimSpace(c.Cause), "\n")
	if c.explainsCause() {
		more = ""
	}
	entries := []struct {
		label string
		lines []string
	}{
		{"Goal", safe(c.Goal)},
		{"Command", safe(c.Command)},
		{"Done when", safe(c.DoneWhen...)},
		{"Criteria", safe(c.AcceptanceCriteria...)},
		{"Depends on", safe(text.List(c.DependsOn, maxListed))},
		{"May write", safe(text.List(c.Allowed, maxListed))},
		{"May not", safe(text.List(c.Forbidden, maxListed))},
		{"Commits", listed(c.Commits, p.commit)},
		{"Report", safe(c.Summary)},
		{"Cause", append(safe(cause), report.Excerpt(inner, more, maxListed)...)},
		{"Violations", listed(c.Violations, p.violation)},
		{"Conflicts", listed(c.Conflicts, describeConflict)},
		{"Settled", listed(c.Settled, func(h report.SettledHunk) string {
			return strings.Join(append([]string{h.Place() + ", by " + h.By}, report.Excerpt(inner, h.Text, maxListed)...), "\n")
		})},
		{"Checks", report.CheckLines(inner, c.Checks)},
		{"Reviews", listed(c.Verdicts, p.review)},
		{"Attempts", p.attempts(c)},
		{"Comments", p.comments(c)},
	}
	empty := true
	for _, entry := range entries {
		if len(entry.lines) > 0 {
			p.println(p.Hang(text.Pad(p.Paint(text.Faint, entry.label), labelWidth), strings.Join(entry.lines, "\n")))
			empty = false
		}
	}
	if !empty {
		p.println("")
	}
}

// explainsCause reports whether the further lines of Cause are in another field too.
func (c *Change) explainsCause() bool {
	return len(c.Violations) > 0 || c.Reason == job.ReasonReview && len(c.Verdicts) > 0 ||
		slices.ContainsFunc(c.Checks, func(check job.CheckResult) bool { return check.Output != "" })
}

func (p printer) commit(c Commit) string {
	return p.Paint(text.Faint, text.ShortID(c.ID)) + " " + c.Subject
}

func (p printer) violation(v job.Violation) string {
	line := p.Paint(text.Red, text.Path(v.Path)) + " is " + describeViolation(v)
	if v.Commit != "" {
		line += p.Paint(text.Faint, " in "+text.ShortID(v.Commit))
	}
	return line
}

func (p printer) review(v report.Verdict) string {
	lines := listed(v.Findings, func(f job.Finding) string {
		return "  " + strings.ReplaceAll(strings.TrimSpace(text.Block(f.String())), "\n", "\n    ")
	})
	head := text.Line(v.Reviewer) + ": " + p.Paint(report.Tone(string(v.Decision)), string(v.Decision))
	return strings.Join(append([]string{head}, lines...), "\n")
}

func (p printer) attempts(c *Change) []string {
	if len(c.Attempts) < 2 {
		return nil
	}
	return listed(c.Attempts, func(a Attempt) string {
		return text.Join(" ", fmt.Sprint(a.Number), p.Paint(report.Tone(a.Outcome), a.Outcome), p.Paint(text.Faint, text.Clip(a.Cause, 200)))
	})
}

func (p printer) stat(d *Diff) {
	if len(d.Files) == 0 {
		p.println("No file changed.")
		return
	}
	var rows [][]string
	for _, f := range d.Files {
		facts := p.Paint(text.Faint, strings.Join(f.facts(), ", "))
		if len(f.Violations) > 0 {
			facts = text.Join(" ", p.Paint(text.Red, "OUT OF SCOPE"), facts)
		}
		rows = append(rows, []string{strings.ToUpper(string(f.Status[:1])), p.counts(f.Added, f.Deleted), text.Join("  ", text.Path(f.Path), facts)})
	}
	p.println(text.Columns(rows)...)
	p.println(text.Join(", ", text.Count(len(d.Files), "file"), p.counts(d.Added, d.Deleted)))
}

func listed[T any](items []T, describe func(T) string) []string {
	lines := text.Each(items[:min(len(items), maxListed)], describe)
	if more := len(items) - len(lines); more > 0 {
		lines = append(lines, "and "+text.Number(int64(more))+" more")
	}
	return lines
}

// safe makes paragraphs fit for a terminal, and drops the empty ones.
func safe(paragraphs ...string) []string {
	lines := text.Each(paragraphs, func(paragraph string) string { return strings.TrimSpace(text.Block(paragraph)) })
	return text.NonEmpty(lines...)
}
