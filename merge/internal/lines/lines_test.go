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

func TestAMergeHoldsEveryChangedLineInOrder(t *testing.T) {
	met := 0
	for seed := range uint64(8000) {
		r := rand.New(rand.NewPCG(seed, 0))
		ending, open := []string{"\n", "\r\n"}[seed%2], seed%4 > 1
		base := strings.Fields("b0 b1 b2 b3 b4 b5")[:r.IntN(7)]
		a, b := drawSide(r, "ours", base), drawSide(r, "theirs", base)
		if len(base) < 2 && len(a.lines) < 2 && len(b.lines) < 2 && open {
			ending = "\n" // no text shows another
		}
		baseText, ours, theirs := join(base, ending, open), Side{join(a.lines, ending, open), a.edits}, Side{join(b.lines, ending, open), b.edits}
		merged, hunks, ok := Merge(baseText, ours, theirs)
		fail := func(what string) {
			t.Fatalf("seed %d: %s\nbase   %q\nours   %q\ntheirs %q\nmerged %q\nhunks  %v", seed, what, baseText, ours.Text, theirs.Text, merged, hunks)
		}
		if ok == clash(a, b) {
			fail("it must settle exactly where the sides do not clash")
		}
		if !ok {
			continue
		}
		got := strings.Fields(merged)
		want := slices.DeleteFunc(slices.Concat(a.lines, b.lines), func(line string) bool { return slices.Contains(base, line) })
		want = append(want, only(only(base, a.lines), b.lines)...)
		switch emptied := len(a.lines) == 0 || len(b.lines) == 0; {
		case !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))):
			fail("a line is lost, repeated or brought back")
		case !slices.Equal(only(got, a.lines), only(a.lines, got)) || !slices.Equal(only(got, b.lines), only(b.lines, got)):
			fail("a side's order has changed")
		case merged != join(got, ending, open) && (!emptied || merged != join(got, ending, false)):
			fail("the line endings have changed")
		case !Keeps(merged, baseText, ours, theirs):
			fail("Keeps refuses it")
		}
		for i := range got {
			if Keeps(join(slices.Delete(slices.Clone(got), i, i+1), ending, open), baseText, ours, theirs) {
				fail("Keeps allows it without " + got[i])
			}
			if Keeps(join(slices.Insert(slices.Clone(got), i, got[i]), ending, open), baseText, ours, theirs) {
				fail("Keeps allows it with a second " + got[i])
			}
		}
		for _, h := range hunks {
			met++
			at := h.Line - 1
			for _, line := range h.Diff {
				if added, is := strings.CutPrefix(line, "+"); is {
					if at++; got[at-1] != added {
						fail("a hunk is not where it says")
					}
				}
			}
		}
	}
	if met < 1000 {
		t.Errorf("the sides met only %d times", met)
	}
}
