package typed

import (
	"strings"

	"github.com/orch/orch/internal/text"
)

// longLine bounds the text that is read beside an object, so that a line of many costs no more than each.
const longLine = 4096

var (
	// label may stand before an object on its line.
	label    = text.Pattern(`(?i)^(?:(?:#+ )?[*_]*(?:my |final )?(?:verdict|report)[*_: ]*)?$`)
	sentence = text.Pattern(`^\pL.*[.!] +$`)
	// announcement tells "Here is my verdict:" from "The test prints:".
	announcement = text.Pattern(`(?i)\b(?:my|final) (?:verdict|decision|report)[*_:]*$|^[*_# ]*(?:verdict|decision|report)[*_:]*$`)
)

// statement is something that a worker says in its own voice: a JSON object, or
// a line of prose.
type statement struct {
	span
	line   string // of prose
	object object
	broken string // what starts as an object, and is none

	leads bool // nothing but a label stands before it on its line
	alone bool // it starts at the margin, or leads, and nothing follows on its line
	cited bool // the text before it presents it as something else's words
}

// statements returns what a message says, in order. That leaves out code
// blocks, code spans, block quotes, HTML, and objects that the prompt holds.
func (p *Prompt) statements(message string) []statement {
	var said []statement
	next := 0 // where the last object ended
	for _, line := range proseLines(message) {
		if line.start >= next && !ledByObject(message, line.span) {
			s := statement{span: line.span, line: message[line.start:line.end], cited: line.inQuote || introduced(message[:line.start])}
			s.alone = strings.TrimLeft(s.line, " \t") == s.line
			said = append(said, s)
		}
		ticks := 0
		for from := max(next, line.start); from < line.end; from = next {
			start := nextObject(message, span{from, line.end})
			if start < 0 {
				break
			}
			s := objectAt(message, line, start)
			next = s.end
			ticks += strings.Count(message[from:start], "`")
			if ticks%2 == 0 && s.matters() && !p.repeatsObject(message, line.start, s.span) {
				said = append(said, s)
			}
		}
	}
	return said
}

func ledByObject(message string, line span) bool {
	start := nextObject(message, line)
	return start >= 0 && label().MatchString(message[line.start:start])
}

func objectAt(message string, line proseLine, start int) statement {
	at, o := readObject(message, start)
	s := statement{span: at, object: o, leads: label().MatchString(message[line.start:start])}
	if o == nil {
		s.broken = message[at.start:at.end]
	}
	s.alone = s.leads && strings.TrimSpace(restOfLine(message[at.end:])) == ""
	s.cited = line.inQuote || s.leads && introduced(message[:line.start])
	return s
}

// followsSentence reports whether an object ends its line, as in `Done. {...}`.
func (s statement) followsSentence(message string) bool {
	if strings.TrimSpace(restOfLine(message[s.end:])) != "" {
		return false
	}
	return sentence().MatchString(message[strings.LastIndexByte(message[:s.start], '\n')+1 : s.start])
}

// matters reports whether an object is a verdict, a report or a program's result.
func (s statement) matters() bool {
	return s.ruling(true) != "" || s.object.reportType() != "" || s.object.get("iserror") != nil
}

// restOfLine looks no further than is needed to see whether a line goes on.
func restOfLine(rest string) string {
	line, _, _ := strings.Cut(rest[:min(len(rest), longLine)], "\n")
	return line
}

// introduced reports whether before ends by leading up to a quotation.
func introduced(before string) bool {
	before = strings.TrimRight(before, emphasis)
	return strings.HasSuffix(before, ":") && !announcement().MatchString(before[strings.LastIndexByte(before, '\n')+1:])
}
