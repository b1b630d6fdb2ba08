package diffview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// Group is the candidates for one task. Each is one of the review's changes.
type Group struct {
	ID         string   `json:"id"`
	Goal       string   `json:"goal,omitempty"`
	Candidates []string `json:"candidates"`
	Chosen     string   `json:"picked,omitempty"`
	// Waits says that a person is to pick, and Pick says in words how that stands.
	Waits bool          `json:"awaits_pick"`
	Pick  string        `json:"pick,omitempty"`
	Next  []report.Step `json:"next,omitempty"`
}

// Candidate is what a change is compared by, beside its diff and its checks.
type Candidate struct {
	Of    string `json:"of"`
	Agent string `json:"agent,omitempty"`
	// Standing is a word such as "picked", "not picked" or "dropped out".
	Standing string `json:"standing"`
	// Usage and Duration are those of all its attempts and reviews.
	Usage    job.Usage     `json:"usage,omitzero"`
	Duration time.Duration `json:"duration_ns"`
}

// OfGroup describes the candidates for one task.
func OfGroup(run *store.Run, g *schedule.Group) *Review {
	r := &Review{Groups: []Group{groupOf(run, g)}}
	for _, t := range g.Candidates {
		r.Changes = append(r.Changes, OfWorker(run, t).Changes...)
	}
	return r
}

func groupOf(run *store.Run, g *schedule.Group) Group {
	return Group{
		ID: g.ID, Goal: g.Candidates[0].Spec.Goal, Candidates: text.Each(g.Candidates, func(t *schedule.Task) string { return t.ID }),
		Chosen: g.Pick.Worker, Waits: g.AwaitsPick(), Pick: report.DescribePick(g), Next: report.PickSteps(run, g.Candidates...),
	}
}

// candidateOf is nil unless t is a candidate.
func candidateOf(run *store.Run, t *schedule.Task) *Candidate {
	if t.Group == nil {
		return nil
	}
	c := &Candidate{Of: t.Group.ID, Agent: t.Spec.Agent, Standing: report.CandidateWord(run, t), Usage: report.Usage(t.Jobs)}
	for _, j := range t.Jobs {
		if j.Result == nil {
			continue
		}
		c.Duration += j.FinishedAt.Sub(j.StartedAt)
		if j.Kind == job.Work && c.Agent != "" {
			c.Agent = cmp.Or(j.Result.Executor, c.Agent)
		}
	}
	return c
}

// droppedOut reports whether c is a candidate that cannot be picked.
func (c *Change) droppedOut() bool {
	return c.Candidate != nil && c.Status == string(schedule.TaskFailed)
}

// compare draws a group's candidates side by side: a column for each or, if the
// screen is too narrow for that, several such tables.
func (p printer) compare(g Group, changes []*Change) {
	p.println(p.Hang("", text.Join(": ", p.Paint(text.Bold, g.ID), text.Count(len(g.Candidates), "candidate")+text.After("; ", g.Pick))))
	changes = slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return !slices.Contains(g.Candidates, c.Name) })
	tooWide := func(line string) bool { return p.Fit(line) != line }
	for rest := changes; len(rest) > 0; {
		n := len(rest)
		for n > 1 && slices.ContainsFunc(p.columns(g, rest[:n]), tooWide) {
			n--
		}
		p.println("")
		p.println(p.columns(g, rest[:n])...)
		rest = rest[n:]
	}
	for _, c := range changes {
		if c.droppedOut() {
			p.println("", p.Hang("", fmt.Sprintf("%s failed (%s): %s", c.Name, c.Reason, text.Clip(text.FirstLine(c.Cause), 300))))
		}
	}
}

func (p printer) columns(g Group, changes []*Change) []string {
	var rows [][]string
	row := func(label string, cell func(*Change) string) {
		cells := text.Each(changes, cell)
		if cmp.Or(cells...) != "" {
			rows = append(rows, append([]string{p.Paint(text.Faint, label)}, text.Each(cells, func(s string) string { return cmp.Or(s, p.Paint(text.Faint, "-")) })...))
		}
	}
	row("", func(c *Change) string { return p.Paint(text.Bold, g.shortName(c.Name)) })
	row("Status", func(c *Change) string { return p.Paint(report.Tone(c.Candidate.Standing), c.Candidate.Standing) })
	row("Agent", func(c *Change) string { return text.Line(c.Candidate.Agent) })
	row("Checks", func(c *Change) string { return p.checkScore(c.Checks) })
	row("Reviews", func(c *Change) string { return p.verdict(c.Verdicts) })
	row("Attempts", func(c *Change) string { return p.tally(text.Plain, "", len(c.Attempts)) })
	row("Time", func(c *Change) string { return unlessZero(c.Candidate.Duration, text.Duration) })
	row("Tokens", func(c *Change) string {
		return unlessZero(c.Candidate.Usage.InputTokens+c.Candidate.Usage.OutputTokens, text.Number)
	})
	row("Cost", func(c *Change) string {
		return unlessZero(c.Candidate.Usage.CostUSD, func(usd *float64) string { return text.Dollars(*usd) })
	})
	row("Size", func(c *Change) string {
		files := unlessZero(len(c.Diff.Files), func(n int) string { return text.Count(n, "file") })
		return text.Join(", ", files, p.counts(c.Diff.Added, c.Diff.Deleted))
	})
	paths := pathsOf(changes)
	for _, path := range paths[:min(len(paths), maxListed)] {
		row("  "+text.Clip(text.Path(path), 50), func(c *Change) string {
			i := slices.IndexFunc(c.Diff.Files, func(f *File) bool { return f.Path == path })
			if i < 0 {
				return ""
			}
			f := c.Diff.Files[i]
			return cmp.Or(p.counts(f.Added, f.Deleted), string(f.Status))
		})
	}
	lines := text.Columns(rows)
	if more := len(paths) - maxListed; more > 0 {
		lines = append(lines, p.Paint(text.Faint, "  and "+text.Number(int64(more))+" more"))
	}
	return lines
}

// shortName is a candidate's id without that of its group, which `orch pick` takes too.
func (g Group) shortName(id string) string { return schedule.ShortName(g.ID, id) }

func pathsOf(changes []*Change) []string {
	var paths []string
	for _, c := range changes {
		paths = append(paths, text.Each(c.Diff.Files, func(f *File) string { return f.Path })...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func unlessZero[T comparable](value T, describe func(T) string) string {
	var zero T
	if value == zero {
		return ""
	}
	return describe(value)
}

// writeGroup draws the comparison and, below it, the report and the diff of each candidate that can be picked.
func (p printer) writeGroup(r *Review, depth Depth) error {
	g := r.Groups[0]
	p.compare(g, r.Changes)
	for _, c := range r.Changes {
		if c.droppedOut() || depth == StatOnly {
			continue
		}
		p.println("", p.Paint(text.Bold, "══ "+c.Name))
		p.println(text.Each(safe(cmp.Or(c.Unfinished, c.Summary)), func(summary string) string { return p.Hang("", summary) })...)
		for _, f := range c.Diff.Files {
			p.file(c, f)
		}
	}
	p.steps(g.Next)
	return p.out.Flush()
}
