package lines

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// draft is a side whose new lines are all unlike any other, so each can be traced.
type draft struct {
	lines []string
	edits []Edit
}

func drawSide(r *rand.Rand, name string, base []string) (d draft) {
	for i := 0; i <= len(base); i++ {
		if r.IntN(3) == 0 {
			e := Edit{Old: Range{i, min(len(base), i+r.IntN(3))}, New: Range{len(d.lines), len(d.lines) + r.IntN(3)}}
			for len(d.lines) < e.New.To {
				d.lines = append(d.lines, fmt.Sprint(name, len(d.lines)))
			}
			if e.Old.To > i || e.New.To > e.New.From {
				d.edits, i = append(d.edits, e), e.Old.To
			}
		}
		if i < len(base) {
			d.lines = append(d.lines, base[i])
		}
	}
	return d
}

// clash reports whether the sides replace one line differently, or one adds within what the other replaces.
func clash(ours, theirs draft) bool {
	for _, a := range ours.edits {
		for _, b := range theirs.edits {
			sameRemoval := a.Old == b.Old && a.New.From == a.New.To && b.New.From == b.New.To
			if a.Old.From < b.Old.To && b.Old.From < a.Old.To && !sameRemoval {
				return true
			}
		}
	}
	return false
}

func join(lines []string, ending string, open bool) string {
	if open || len(lines) == 0 {
		return strings.Join(lines, ending)
	}
	return strings.Join(lines, ending) + ending
}

func only(lines, among []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !slices.Contains(among, line) })
}

// trial is two sides of one base, with their kind of line endings.
type trial struct {
	base         []string
	ours, theirs draft
	ending       string
	open         bool // the texts have no final newline
}

func drawTrial(seed uint64) trial {
	r := rand.New(rand.NewPCG(seed, 0))
	tr := trial{base: strings.Fields("b0 b1 b2 b3 b4 b5")[:r.IntN(7)], ending: []string{"\n", "\r\n"}[seed%2], open: seed%4 > 1}
	tr.ours, tr.theirs = drawSide(r, "ours", tr.base), drawSide(r, "theirs", tr.base)
	if tr.open && max(len(tr.base), len(tr.ours.lines), len(tr.theirs.lines)) < 2 {
		tr.ending = "\n" // no text shows another
	}
	return tr
}

func (tr trial) text(lines []string) string { return join(lines, tr.ending, tr.open) }

func (tr trial) side(d draft) Side { return Side{tr.text(d.lines), d.edits} }

func (tr trial) keeps(lines []string) bool {
	return Keeps(tr.text(lines), tr.text(tr.base), tr.side(tr.ours), tr.side(tr.theirs))
}

// fault says what is wrong with a merge, or returns "".
func (tr trial) fault(merged string) string {
	got, ours, theirs := strings.Fields(merged), tr.ours.lines, tr.theirs.lines
	want := slices.DeleteFunc(slices.Concat(ours, theirs), func(line string) bool { return slices.Contains(tr.base, line) })
	want = append(want, only(only(tr.base, ours), theirs)...)
	switch anyEmpty := len(ours) == 0 || len(theirs) == 0; {
	case !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))):
		return "a line is lost, repeated or brought back"
	case !slices.Equal(only(got, ours), only(ours, got)) || !slices.Equal(only(got, theirs), only(theirs, got)):
		return "a side's order has changed"
	case merged != tr.text(got) && (!anyEmpty || merged != join(got, tr.ending, false)):
		return "the line endings have changed"
	case !tr.keeps(got):
		return "Keeps refuses it"
	}
	for i, line := range got {
		if tr.keeps(slices.Delete(slices.Clone(got), i, i+1)) || tr.keeps(slices.Insert(slices.Clone(got), i, line)) {
			return "Keeps allows it with no or with a second " + line
		}
	}
	return ""
}

func isInPlace(h Hunk, merged string) bool {
	var added []string
	for _, line := range h.Diff {
		if rest, is := strings.CutPrefix(line, "+"); is {
			added = append(added, rest)
		}
	}
	return slices.Equal(strings.Fields(merged)[h.Line-1:][:len(added)], added)
}

func TestALineThatBothAddIsKeptOnce(t *testing.T) {
	for name, c := range map[string]struct {
		adds, replaces Side
		want           string
	}{
		"before": {Side{"a\nN\nb\n", []Edit{{Range{1, 1}, Range{1, 2}}}}, Side{"a\nN\nB\n", []Edit{{Range{1, 2}, Range{1, 3}}}}, "a\nN\nB\n"},
		"after":  {Side{"a\nN\nb\n", []Edit{{Range{1, 1}, Range{1, 2}}}}, Side{"A\nN\nb\n", []Edit{{Range{0, 1}, Range{0, 2}}}}, "A\nN\nb\n"},
		"apart":  {Side{"a\nN\nb\n", []Edit{{Range{1, 1}, Range{1, 2}}}}, Side{"a\nB\nN\n", []Edit{{Range{1, 2}, Range{1, 3}}}}, "a\nN\nB\nN\n"},
	} {
		for _, sides := range [][2]Side{{c.adds, c.replaces}, {c.replaces, c.adds}} {
			if got, _, _ := Merge("a\nb\n", sides[0], sides[1]); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	}
}

func TestAMergeHoldsEveryChangedLineInOrder(t *testing.T) {
	met := 0
	for seed := range uint64(8000) {
		tr := drawTrial(seed)
		merged, hunks, ok := Merge(tr.text(tr.base), tr.side(tr.ours), tr.side(tr.theirs))
		if ok == clash(tr.ours, tr.theirs) {
			t.Fatalf("seed %d: it must settle exactly where the sides do not clash; settled: %v, of %+v", seed, ok, tr)
		}
		if fault := tr.fault(merged); ok && fault != "" {
			t.Fatalf("seed %d: %s: %q, of %+v", seed, fault, merged, tr)
		}
		for _, h := range hunks {
			if !isInPlace(h, merged) {
				t.Fatalf("seed %d: %+v is not in its place in %q", seed, h, merged)
			}
		}
		met += len(hunks)
	}
	if met < 1000 {
		t.Errorf("the sides met only %d times", met)
	}
}
