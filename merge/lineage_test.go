package merge

import (
	"fmt"
	"testing"

	"github.com/orch/orch/internal/git"
)

func TestAFarForkIsProvenOrNotClaimed(t *testing.T) {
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
		want          bool
	}{
		{"a new child of the base", tip, "new", []string{"base"}, true},
		{"a short history", "merge3", "new", []string{"base"}, false},
		{"merged already", tip, "work7", []string{"base"}, false},
		{"a parent that onto lacks", tip, "new", []string{"elsewhere"}, false},
		{"two parents", tip, "new", []string{"base", "work7"}, false},
		{"history that may hold it", "adopted", "new", []string{"base"}, false},
	} {
		if got := l.farFork(c.onto, git.Commit{ID: c.id, Parents: c.parents}); got != c.want {
			t.Errorf("%s: got %v", c.why, got)
		}
	}
}
