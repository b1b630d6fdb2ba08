package typed

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"

	"github.com/orch/orch/internal/text"
)

// longLine bounds the text that is read beside an object, so that a line of many costs no more than each.
const longLine = 4096

var (
	// label may stand before an object on its line.
	label = text.Pattern(`(?i)^(?:(?:#+ )?[*_]*(?:my |final )?(?:verdict|report)[*_: ]*)?$`)
	// announcement tells "Here is my verdict:" from "The test prints:".
	announcement = text.Pattern(`(?i)\b(?:my|final) (?:verdict|decision|report)[*_:]*$|^[*_# ]*(?:verdict|decision|report)[*_:]*$`)
)

// statement is something that a worker says in its own voice: a JSON object, or
// a line of prose that holds none.
type statement struct {
	span
	line   string // of prose
	object object
	broken string // what starts as an object, and is none

	leads bool // nothing but a label stands before it on its line
	alone bool // it leads, and nothing follows on its line
	cited bool // the text before it presents it as something else's words
}

// statements returns what a message says, in order. That leaves out code
// blocks, code spans, block quotes, HTML, and objects that the prompt holds.
func (p *Prompt) statements(message string) []statement {
	var said []statement
	next := 0 // where the last object ended
	for _, line := range proseLines(message) {
		if line.start >= next && nextObject(message, line.span) < 0 {
			s := statement{span: line.span, line: message[line.start:line.end], cited: line.inQuote || introduced(message[:line.start])}
			s.leads = strings.TrimLeft(s.line, " \t") == s.line
			s.alone = s.leads
			said = append(said, s)
			continue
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

// proseLine is a whole line of a paragraph or a heading.
type proseLine struct {
	span
	// inQuote means that Markdown joins it to a block quote, though it has no ">".
	inQuote bool
}

func proseLines(message string) []proseLine {
	blocks := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	var lines []proseLine
	quotes := 0
	_ = ast.Walk(blocks.Parse(mdtext.NewReader([]byte(message))), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch kind := n.Kind(); {
		case kind == ast.KindBlockquote && entering:
			quotes++
		case kind == ast.KindBlockquote:
			quotes--
		case entering && slices.Contains([]ast.NodeKind{ast.KindParagraph, ast.KindTextBlock, ast.KindHeading}, kind):
			for _, words := range n.Lines().Sliced(0, n.Lines().Len()) {
				start := strings.LastIndexByte(message[:words.Start], '\n') + 1
				line, _, _ := strings.Cut(message[start:], "\n")
				if !strings.Contains(message[start:words.Start], ">") {
					lines = append(lines, proseLine{span{start, start + len(line)}, quotes > 0})
				}
			}
		}
		return ast.WalkContinue, nil // so Walk cannot fail
	})
	return lines
}
