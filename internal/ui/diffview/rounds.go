package diffview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// Round is the comments on one version of a worker's work, and what came of them.
type Round struct {
	Comments []Comment `json:"comments"`
	// Diff runs from the work that was commented on to that of the next round, or to the
	// present work. It is empty until an attempt has passed its scope and checks.
	Diff Diff `json:"diff"`
}

// Comment is a comment that was sent, with the worker's word on it and what orch can see for itself.
type Comment struct {
	job.Comment
	Answer Answer `json:"answer"`
	// Reply is the worker's explanation.
	Reply string `json:"reply,omitempty"`
	// Changed is "" while the answer is [Awaited], and if the commits are gone.
	Changed Extent `json:"changed,omitempty"`
}

type (
	// Answer is what a worker says that it did about a comment. It is no proof.
	Answer string
	// Extent is how near to a comment the work has changed since.
	Extent string
)

// The values of Answer and Extent.
const (
	Awaited    Answer = "awaited"
	Applied    Answer = "applied"
	Declined   Answer = "declined"
	Unanswered Answer = "unanswered"

	InLines   Extent = "lines"
	InFile    Extent = "file"
	Elsewhere Extent = "elsewhere"
	Nowhere   Extent = "nothing"
)

// roundsOf groups t's comments by the work that they are about.
func roundsOf(t *schedule.Task) []*Round {
	var rounds []*Round
	sent := t.Comments()
	for len(sent) > 0 {
		on, next := sent[0].On, t.Work
		size := slices.IndexFunc(sent, func(c schedule.SentComment) bool { return c.On != on })
		if size < 0 {
			size = len(sent)
		} else {
			next = sent[size].On
		}
		round := &Round{Comments: text.Each(sent[:size], commentOf), Diff: Diff{Base: on.Result.Commit, Commit: on.Result.Commit}}
		if rework := sent[0].Rework; rework != nil {
			// The work that was commented on next may be an attempt that failed on the way.
			if next == nil || next.FinishedAt.Before(rework.FinishedAt) || next.Result.Commit == "" {
				next = rework
			}
			round.Diff = between(on, next)
		}
		rounds, sent = append(rounds, round), sent[size:]
	}
	return rounds
}

func commentOf(sent schedule.SentComment) Comment {
	c := Comment{Comment: sent.Comment}
	switch {
	case sent.Rework == nil:
		c.Answer = Awaited
	case sent.Reply == nil:
		c.Answer = Unanswered
	case sent.Reply.Applied:
		c.Answer, c.Reply = Applied, sent.Reply.Reason
	default:
		c.Answer, c.Reply = Declined, sent.Reply.Reason
	}
	return c
}

// between is what a worker changed from one attempt to another. The later one may
// have started on top of other workers, whose files are not its change.
func between(from, to *schedule.Job) Diff {
	d := Diff{Base: cmp.Or(from.Result.Commit, from.Start), Commit: cmp.Or(to.Result.Commit, to.Start), only: map[string]bool{}}
	for _, f := range slices.Concat(from.Result.Files, to.Result.Files) {
		d.only[asInJSON(f.Path)] = true
	}
	return d
}

// asInJSON is path as it comes back from the journal or the page: with U+FFFD for each byte that is not UTF-8.
func asInJSON(path string) string { return string([]rune(path)) }

// load reads the round's diff, and holds each comment against it.
func (r *Round) load(ctx context.Context, repo *git.Repo, objects *git.Objects, depth Depth) error {
	r.Diff.Files = []*File{}
	if r.Comments[0].Answer == Awaited {
		return nil
	}
	for _, commit := range []string{r.Diff.Base, r.Diff.Commit} {
		if _, err := objects.Commit(ctx, commit); errors.Is(err, git.ErrNotFound) {
			return nil
		}
	}
	if err := r.Diff.load(ctx, repo, objects, WithLines); err != nil {
		return err
	}
	for i, c := range r.Comments {
		r.Comments[i].Changed = r.Diff.extentAt(c.Comment)
	}
	if depth == StatOnly {
		for _, f := range r.Diff.Files {
			f.Hunks = nil
		}
	}
	return nil
}

// extentAt says how near d comes to c, whose lines are those of d's base.
func (d *Diff) extentAt(c job.Comment) Extent {
	file := asInJSON(c.File)
	i := slices.IndexFunc(d.Files, func(f *File) bool { return file != "" && (asInJSON(f.Path) == file || asInJSON(f.OldPath) == file) })
	switch {
	case len(d.Files) == 0:
		return Nowhere
	case i < 0:
		return Elsewhere
	case c.Line > 0 && !c.OldSide && d.Files[i].touches(c.Line, max(c.Line, c.EndLine)):
		return InLines
	}
	return InFile
}

// touches reports whether the change removes or replaces one of the old file's lines
// from first to last, or adds a line between two of them.
func (f *File) touches(first, last int) bool {
	for _, h := range f.Hunks {
		passed := 0 // the last old line so far
		for _, l := range h.Lines {
			if l.deleted() && first <= l.Old && l.Old <= last || l.added() && first <= passed && passed < last {
				return true
			}
			passed = max(passed, l.Old)
		}
	}
	return false
}

// Outcome says what is known of the comment, and on whose word.
func (c Comment) Outcome() string {
	said := map[Answer]string{
		Awaited: "not worked on yet", Applied: "the worker says it is done", Declined: "the worker declines", Unanswered: "the worker gave no answer",
	}[c.Answer]
	seen := map[Extent]string{InLines: "these lines changed", InFile: "the file changed", Elsewhere: "this file did not change", Nowhere: "nothing changed"}[c.Changed]
	if c.Changed == Elsewhere && c.File == "" {
		seen = "the work changed"
	}
	return text.Join("; ", said, seen)
}

// comments lists c's comments for the terminal, the latest round first.
func (p printer) comments(c *Change) []string {
	var all []Comment
	for _, round := range slices.Backward(c.Rounds) {
		all = append(all, round.Comments...)
	}
	return listed(all, func(comment Comment) string {
		lines := append([]string{fmt.Sprintf("%s: %s", comment.Place(), text.Line(text.FirstLine(comment.Text)))},
			"  "+p.Paint(text.Faint, comment.Outcome())+text.After(": ", text.Line(comment.Reply)))
		return strings.Join(lines, "\n")
	})
}
