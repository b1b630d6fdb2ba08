package merge

import (
	"fmt"
	"testing"

	"github.com/orch/orch/internal/git"
)

func TestAForkIsProvenOrNotClaimed(t *testing.T) {
	t.Parallel()
	var l lineage
	tip := "base"
	for i := range longHistory {
		l.note(fmt.Sprint("work", i), "base")
		l.note(fmt.Sprint("merge", i), tip, fmt.Sprint("work", i))
		tip = fmt.Sprint("merge", i)
	}
	l.note("adopted", tip, "stranger")
	for _, c := range []struct {
		why, onto, id string
		parents       []string
		want          int
	}{
		{"a new child of the base", tip, "new", []string{"base"}, 2*longHistory + 1},
		{"a short history", "merge3", "new", []string{"base"}, 9},
		{"merged already", tip, "work7", []string{"base"}, 0},
		{"a parent that onto lacks", tip, "new", []string{"elsewhere"}, 0},
		{"two parents", tip, "new", []string{"base", "work7"}, 0},
		{"history that may hold it", "adopted", "new", []string{"base"}, 0},
	} {
		if got := l.sinceFork(c.onto, git.Commit{ID: c.id, Parents: c.parents}); got != c.want {
			t.Errorf("%s: got %v", c.why, got)
		}
	}
}
