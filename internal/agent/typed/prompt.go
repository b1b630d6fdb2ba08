package typed

import (
	"iter"
	"strings"
	"sync"
)

// emphasis is the Markdown that models put round a line.
const emphasis = "*`_# \t\r\n"

// Prompt is what a worker was told. What the worker says is read against it.
type Prompt struct {
	index func() lineIndex
}

// lineIndex is a text without its white space, and where its lines began.
type lineIndex struct {
	flat    string
	borders map[int]bool
}

// NewPrompt costs nothing until there is something to read.
func NewPrompt(text string) *Prompt {
	return &Prompt{index: sync.OnceValue(func() lineIndex {
		var flat strings.Builder
		borders := map[int]bool{0: true}
		for line := range strings.Lines(text) {
			flat.WriteString(squash(line))
			borders[flat.Len()] = true
		}
		return lineIndex{flat.String(), borders}
	})}
}

func squash(text string) string {
	var flat strings.Builder
	for line := range strings.Lines(text) {
		for word := range strings.FieldsSeq(strings.TrimLeft(line, "> \t")) {
			flat.WriteString(word)
		}
	}
	return flat.String()
}

// holds reports whether text is a run of whole lines of the prompt.
func (p *Prompt) holds(text string) bool {
	index, needle := p.index(), squash(text)
	for at := 0; at < len(index.flat); at++ {
		next := strings.Index(index.flat[at:], needle)
		if next < 0 {
			break
		}
		at += next
		if index.borders[at] && index.borders[at+len(needle)] {
			return true
		}
	}
	return false
}

// quotesObject reports whether the object at the given place came from the
// prompt, by itself or with the rest of its lines.
func (p *Prompt) quotesObject(text string, at span) bool {
	before, after := at.beside(text)
	return p.holds(text[at.start:at.end]) || p.holds(before+text[at.start:at.end]+after)
}

// ownLines yields the lines of a message that could hold a signal or a verdict.
// A task may itself show a signal on a line of its own, so
// a line counts as quoted only if nothing of the worker's own stands beside it.
func (p *Prompt) ownLines(message string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var lines []string
		for line := range strings.Lines(message) {
			if strings.TrimSpace(line) != "" {
				lines = append(lines, line)
			}
		}
		for i, line := range lines {
			if !strings.Contains(line, "TASK_") && verdictLine(line) == "" {
				continue
			}
			if !p.quotesLine(lines, i) && !yield(line) {
				return
			}
		}
	}
}

func (p *Prompt) quotesLine(lines []string, i int) bool {
	if !p.holds(lines[i]) {
		return false
	}
	return len(lines) == 1 || i > 0 && p.holds(lines[i-1]) || i+1 < len(lines) && p.holds(lines[i+1])
}
