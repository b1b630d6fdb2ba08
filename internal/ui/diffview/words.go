package diffview

import (
	"strings"
	"unicode"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// maxWords bounds the cost of comparing two lines, which is quadratic.
	maxWords = 400
	// lookAhead is how many added lines are tried as a deleted line's new version.
	lookAhead = 8
	// minLikeness is how much two lines must share to be versions of one line.
	minLikeness = 0.5
)

// markWords pairs deleted lines with the added lines that resemble them, and
// marks the words in which each pair differs.
func markWords(lines []Line) {
	for i := 0; i < len(lines); {
		// Deleted lines start at i, and added ones follow them.
		additions := skip(lines, i, Line.deleted)
		from, end := additions, skip(lines, additions, Line.added)
		for d := i; d < additions; d++ {
			if a := pair(lines, d, from, min(end, from+lookAhead)); a != 0 {
				lines[d].partner, from = a, a+1
			}
		}
		i = max(end, i+1)
	}
}

// skip returns the index of the first line, from i on, that is not of a kind.
func skip(lines []Line, i int, kind func(Line) bool) int {
	for i < len(lines) && kind(lines[i]) {
		i++
	}
	return i
}

// pair marks line d against the most similar of lines[from:to], and returns
// that line's index, or 0 if none is similar enough.
func pair(lines []Line, d, from, to int) int {
	best, bestLikeness := 0, minLikeness
	var gone, come []Span
	for a := from; a < to && bestLikeness < 0.8; a++ {
		before, after, likeness := compare(lines[d].Text, lines[a].Text)
		if likeness > bestLikeness {
			best, bestLikeness, gone, come = a, likeness, before, after
		}
	}
	if best != 0 {
		lines[d].Words, lines[best].Words = gone, come
	}
	return best
}

// compare diffs two lines word by word. Likeness is the share of their
// characters, blanks apart, that they have in common.
func compare(before, after string) (gone, come []Span, likeness float64) {
	var dictionary []string
	codes := map[string]rune{}
	encode := func(line string) []rune {
		var coded []rune
		for _, word := range splitWords(line) {
			if _, known := codes[word]; !known {
				codes[word] = rune(len(dictionary))
				dictionary = append(dictionary, word)
			}
			coded = append(coded, codes[word])
		}
		return coded
	}
	a, b := encode(before), encode(after)
	if max(len(a), len(b)) > maxWords {
		return nil, nil, 0
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0 // the same input always gives the same marks
	var i, j, shared int
	for _, d := range differ.DiffMainRunes(a, b, false) {
		size := 0
		for _, code := range d.Text {
			size += len(dictionary[code])
		}
		switch d.Type {
		case diffmatchpatch.DiffDelete:
			gone, i = extend(gone, before, Span{i, i + size}), i+size
		case diffmatchpatch.DiffInsert:
			come, j = extend(come, after, Span{j, j + size}), j+size
		case diffmatchpatch.DiffEqual:
			shared += ink(before[i : i+size])
			i, j = i+size, j+size
		}
	}
	return gone, come, float64(2*shared+1) / float64(ink(before)+ink(after)+1)
}

// extend adds next to spans, joining it to the last if only blanks part them.
func extend(spans []Span, line string, next Span) []Span {
	if last := len(spans) - 1; last >= 0 && ink(line[spans[last].End:next.Start]) == 0 {
		spans[last].End = next.End
		return spans
	}
	return append(spans, next)
}

func ink(s string) int {
	return len(s) - strings.Count(s, " ") - strings.Count(s, "\t") - strings.Count(s, "\r")
}

// splitWords cuts a line into identifiers and single other characters. Scripts
// that are written without spaces are cut after every character.
func splitWords(line string) []string {
	var words []string
	start, inWord := 0, false
	for i, r := range line {
		letter := (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)) && r < '⺀'
		if joins := letter && inWord || unicode.IsMark(r); i > 0 && !joins {
			words, start = append(words, line[start:i]), i
		}
		inWord = letter || inWord && unicode.IsMark(r)
	}
	return append(words, line[start:])
}
