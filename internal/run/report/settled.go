package report

import (
	"fmt"
	"slices"

	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// SettledHunk is a conflict in a worker's merge that orch has settled by itself.
type SettledHunk struct {
	Worker string `json:"worker"`
	schedule.Hunk
	// By names the rung for people.
	By string `json:"by"`
}

// SettledHunks returns those in the work that the run has landed or accepted.
func SettledHunks(run *store.Run) []SettledHunk {
	var hunks []SettledHunk
	for _, m := range run.SettledMerges() {
		for _, h := range m.Settled {
			hunks = append(hunks, SettledHunk{m.Worker, h, h.Rung.Describe()})
		}
	}
	return hunks
}

// Place is the hunk's path, with its line if it has one.
func (h SettledHunk) Place() string {
	if h.Line == 0 {
		return text.Path(h.Path)
	}
	return fmt.Sprintf("%s:%d", text.Path(h.Path), h.Line)
}

// describeSettled says which rungs have settled which paths.
func describeSettled(hunks []schedule.Hunk) string {
	paths := text.Each(hunks, func(h schedule.Hunk) string { return text.Path(h.Path) + " by " + h.Rung.Describe() })
	return "settled " + text.List(slices.Compact(paths), 3)
}

// settled lists the hunks, with their lines if they are few.
func (s *summary) settled() []string {
	hunks := SettledHunks(s.run)
	var lines []string
	for _, h := range hunks[:min(len(hunks), maxRows)] {
		lines = append(lines, s.inner().Hang(s.Paint(text.Faint, "·")+" ", fmt.Sprintf("%s in %s, by %s", h.Worker, h.Place(), h.By)))
		if len(hunks) <= maxExplained {
			lines = append(lines, Excerpt(s.inner(), h.Text, maxExcerptLines)...)
		}
	}
	return append(lines, s.more(len(hunks))...)
}

func settledBlocks(run *store.Run) []string {
	hunks := SettledHunks(run)
	var blocks []string
	for _, h := range hunks[:min(len(hunks), maxSharedRows)] {
		blocks = append(blocks, fmt.Sprintf("The conflict of %s in %s was settled by %s.", inline(h.Worker), code(h.Place()), h.By))
		blocks = append(blocks, nonEmpty(quoted(h.Text))...)
	}
	if more := len(hunks) - maxSharedRows; more > 0 {
		blocks = append(blocks, "`orch review --html` shows "+text.Count(more, "more settled conflict")+".")
	}
	return blocks
}
