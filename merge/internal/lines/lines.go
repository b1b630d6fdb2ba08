// Package lines merges two changes to a text by whole lines. It never joins
// words, and never drops a line that either side has.
package lines

import (
	"slices"
	"strings"
)

// Range is the lines from From up to To, counted from 0.
type Range struct{ From, To int }

// Edit says that the Old lines of one text became the New lines of another.
type Edit struct{ Old, New Range }

// Side is what became of the base text. Its edits are in order, and compare the
// [Ended] texts: to add after a last line that has no ending is not to change it.
type Side struct {
	Text  string
	Edits []Edit
}

// Hunk is a place where the two sides meet.
type Hunk struct {
	// Line is where it starts in the merged text, counted from 1.
	Line int
	// Diff has each line that was removed there after a "-", and each that was added after a "+".
	Diff []string
}

// change puts lines in the place of a range of the base.
type change struct {
	Range
	lines []string
}

// Merge applies both sides to base. Where both add at one spot, ours comes first.
// It reports false if they change the same line in different ways, or if one adds
// among lines that the other replaces.
func Merge(base string, ours, theirs Side) (merged string, hunks []Hunk, ok bool) {
	ending := EndingOf(base, ours.Text, theirs.Text)
	old := split(base, ending)
	all := slices.Concat(ours.changes(ending), theirs.changes(ending))
	slices.SortStableFunc(all, func(a, b change) int { return slices.Compare([]int{a.From, a.To}, []int{b.From, b.To}) })

	var out []string
	done := 0
	for len(all) > 0 {
		touching := 1
		for end := all[0].To; touching < len(all) && all[touching].From <= end; touching++ {
			end = max(end, all[touching].To)
		}
		group := all[:touching]
		out, done, all = append(out, old[done:group[0].From]...), group[0].From, all[touching:]
		hunk := Hunk{Line: len(out) + 1}
		for _, c := range withoutRepeats(group) {
			if c.From < done {
				return "", nil, false
			}
			out, done = append(out, c.lines...), c.To
			hunk.Diff = append(hunk.Diff, diff(old[c.From:c.To], c.lines)...)
		}
		if touching > 1 && !madeByBoth(group) {
			hunks = append(hunks, hunk)
		}
	}
	out = append(out, old[done:]...)

	open := isOpen(ours.Text)
	if open == isOpen(base) {
		open = isOpen(theirs.Text)
	}
	if last := len(out) - 1; open && last >= 0 && bare(out[last]) != "" {
		out[last] = bare(out[last])
	}
	return strings.Join(out, ""), hunks, true
}

func madeByBoth(group []change) bool {
	return len(group) == 2 && group[0].Range == group[1].Range && slices.Equal(group[0].lines, group[1].lines)
}

// withoutRepeats leaves out a change that the other side has made too, alone or
// with more lines around it.
func withoutRepeats(group []change) []change {
	var kept []change
	for _, c := range group {
		switch last := len(kept) - 1; {
		case last >= 0 && kept[last].includes(c):
		case last >= 0 && c.includes(kept[last]):
			kept[last] = c
		default:
			kept = append(kept, c)
		}
	}
	return kept
}

// includes reports whether c makes the change part too. Only a removal includes a removal.
func (c change) includes(part change) bool {
	whole, lines := "\n"+strings.Join(c.lines, ""), "\n"+strings.Join(part.lines, "")
	switch part.Range {
	case c.Range:
		return whole == lines || len(part.lines) > 0 && strings.Contains(whole, lines)
	case Range{c.From, c.From}:
		return strings.HasPrefix(whole, lines)
	case Range{c.To, c.To}:
		return strings.HasSuffix(whole, lines)
	}
	return false
}

func (s Side) changes(ending string) []change {
	lines := split(s.Text, ending)
	var changes []change
	for _, e := range s.Edits {
		changes = append(changes, change{e.Old, lines[e.New.From:e.New.To]})
	}
	return changes
}

// Hunks describes the edits that turn before into after.
func Hunks(before string, after Side) []Hunk {
	old, lines := split(before, "\n"), split(after.Text, "\n")
	var hunks []Hunk
	for _, e := range after.Edits {
		hunks = append(hunks, Hunk{Line: e.New.From + 1, Diff: diff(old[e.Old.From:e.Old.To], lines[e.New.From:e.New.To])})
	}
	return hunks
}

func diff(removed, added []string) []string {
	var lines []string
	for _, line := range removed {
		lines = append(lines, "-"+bare(line))
	}
	for _, line := range added {
		lines = append(lines, "+"+bare(line))
	}
	return lines
}

// Ended returns text with ending after its last line, if that has none.
func Ended(text, ending string) string {
	if isOpen(text) {
		return text + ending
	}
	return text
}

func split(text, ending string) []string { return slices.Collect(strings.Lines(Ended(text, ending))) }

// isOpen reports whether the last line of text has no ending.
func isOpen(text string) bool { return text != "" && !strings.HasSuffix(text, "\n") }

func bare(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// EndingOf returns the last line ending of the first text that has one.
func EndingOf(texts ...string) string {
	for _, text := range texts {
		switch i := strings.LastIndexByte(text, '\n'); {
		case i > 0 && text[i-1] == '\r':
			return "\r\n"
		case i >= 0:
			return "\n"
		}
	}
	return "\n"
}
