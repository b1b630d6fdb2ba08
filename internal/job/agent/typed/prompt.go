package typed

import (
	"strings"
	"sync"
)

// emphasis is the Markdown that models put round a line.
const emphasis = "*_# \t\r\n"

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

// repeatsLine reports whether a line of a message came from the prompt. A task may
// itself show a signal on a line of its own, so the line counts as repeated only
// if nothing else was said, or a line beside it is the prompt's too.
func (p *Prompt) repeatsLine(message string, line span) bool {
	if !p.holds(message[line.start:line.end]) {
		return false
	}
	before := strings.TrimSpace(message[:line.start])
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ := strings.Cut(strings.TrimSpace(message[line.end:]), "\n")
	return before+after == "" || before != "" && p.holds(before) || after != "" && p.holds(after)
}

// repeatsObject reports whether an object of a message came from the prompt, by
// itself or with the rest of its lines, the first of which starts at lineStart.
func (p *Prompt) repeatsObject(message string, lineStart int, at span) bool {
	if p.holds(message[at.start:at.end]) {
		return true
	}
	return at.start-lineStart < longLine && p.holds(message[lineStart:at.end+len(restOfLine(message[at.end:]))])
}
