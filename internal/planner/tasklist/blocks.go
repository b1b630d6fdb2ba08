package tasklist

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/text/markdown"
)

type blockKind int

const (
	paragraph blockKind = iota
	item
	heading
	code
	quotation
	unseen // a comment or a rule
)

// block is a piece of the file. Blocks are not nested, since lists are often
// indented less or more than Markdown asks for.
type block struct {
	kind         blockKind
	line, indent int
	level        int    // of a heading
	language     string // of code
	unclosed     bool   // of code
	text         string // without its marker or fences
	source       string // as written, up to the next block
}

func (b block) isProse() bool { return b.kind == paragraph || b.kind == item }

var (
	frontMatter = text.Pattern(`\A---\n\s*[\w-]+:.*\n(?:(?:[\w-]+:.*|[ \t].*|)\n)*?---\n`)
	bullet      = text.Pattern(`^(?:[-*+•]|\p{Nd}+[.)]+)\s+`)
	// ownLine starts something new, though Markdown joins it to the line above.
	ownLine = text.Pattern(`^(?:[-*+]?\[|\*\*[^*]+(?::\*\*|\*\*:)|_\pL[\pL ]*:)`)
)

// splitter turns goldmark's tree into blocks.
type splitter struct {
	source []byte
	starts []int // of each line
	fences *nestedFences
	blocks []block
}

func splitBlocks(source string) []block {
	source = frontMatter().ReplaceAllStringFunc(source, func(matter string) string { return strings.Repeat("\n", strings.Count(matter, "\n")) })
	s := splitter{source: []byte(source), starts: []int{0}}
	for line := range strings.Lines(source) {
		s.starts = append(s.starts, s.starts[len(s.starts)-1]+len(line))
	}
	s.fences = &nestedFences{BlockParser: parser.NewFencedCodeBlockParser(), closed: map[ast.Node]bool{}}
	s.walk(markdown.Blocks(s.source, s.fences))
	end := len(source)
	for i := range slices.Backward(s.blocks) {
		b := &s.blocks[i]
		start := min(s.starts[b.line-1], end)
		b.source, end = source[start:end], start
		b.indent = indentOf(b.source)
	}
	return s.blocks
}

func (s *splitter) lineAt(offset int) int {
	line, _ := slices.BinarySearch(s.starts, offset+1)
	return max(line, 1)
}

func (s *splitter) walk(n ast.Node) {
	b := block{line: s.lineAt(n.Pos())}
	switch n := n.(type) {
	case *ast.Document, *ast.List, *ast.ListItem:
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			s.walk(child)
		}
		return
	case *ast.Heading:
		b.kind, b.level, b.text = heading, n.Level, strings.TrimSpace(string(n.Lines().Value(s.source)))
		if n.Lines().Len() == 0 {
			break
		}
		b.line = s.lineAt(n.Lines().At(0).Start)
		// A rule right under a paragraph makes it a heading, which its author did not mean.
		if underlined := s.source[s.starts[b.line-1]] != '#'; underlined && (n.Lines().Len() > 1 || startsBlock(b.text)) {
			s.addProse(n)
			return
		}
	case *ast.FencedCodeBlock:
		b.kind, b.language, b.text = code, string(n.Language(s.source)), strings.TrimRight(string(n.Lines().Value(s.source)), "\n")
		b.unclosed = !s.fences.closed[n]
	case *ast.Blockquote:
		b.kind = quotation
	case *ast.ThematicBreak:
		b.kind = unseen
	default:
		if html, ok := n.(*ast.HTMLBlock); !ok || html.HTMLBlockType != ast.HTMLBlockType2 {
			s.addProse(n)
			return
		}
		b.kind = unseen
	}
	s.blocks = append(s.blocks, b)
}

func startsBlock(line string) bool {
	label, _ := cutLabel(line)
	return label != "" || ownLine().MatchString(line)
}

// addProse adds a paragraph, as several blocks if it has lines that stand by themselves.
func (s *splitter) addProse(n ast.Node) {
	var found []block
	var lines [][]string
	for i, segment := range n.Lines().Sliced(0, n.Lines().Len()) {
		b, words := block{line: s.lineAt(segment.Start)}, strings.TrimSpace(string(segment.Value(s.source)))
		if i == 0 && n.Parent().Kind() == ast.KindListItem && n.PreviousSibling() == nil {
			b.kind = item
		} else if marker := bullet().FindString(words); marker != "" {
			b.kind, words = item, words[len(marker):]
		}
		if i == 0 || b.kind == item || startsBlock(words) {
			found, lines = append(found, b), append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], words)
	}
	for i, b := range found {
		b.text = strings.TrimSpace(strings.Join(lines[i], "\n"))
		s.blocks = append(s.blocks, b)
	}
}

// nestedFences lets an example of Markdown hold code blocks, as its author
// meant. By the standard the first of them would end it, and the fence that was
// to end it would hide the tasks that follow.
type nestedFences struct {
	parser.BlockParser
	depth  int
	fence  []byte // that may be nested
	closed map[ast.Node]bool
}

func (f *nestedFences) Open(parent ast.Node, reader mdtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	n, state := f.BlockParser.Open(parent, reader, pc)
	if n != nil {
		f.depth, f.fence = 0, nil
		if opening := string(bytes.TrimSpace(line)); opening == "```markdown" || opening == "```md" {
			f.fence = []byte("```")
		}
	}
	return n, state
}

func (f *nestedFences) Continue(n ast.Node, reader mdtext.Reader, pc parser.Context) parser.State {
	line, segment := reader.PeekLine()
	language, fenced := bytes.CutPrefix(bytes.TrimSpace(line), f.fence)
	switch {
	case f.fence == nil || !fenced || bytes.Contains(language, []byte("`")):
	case len(language) > 0:
		f.depth++
	case f.depth > 0:
		f.depth--
		n.Lines().Append(segment)
		reader.AdvanceToEOL()
		return parser.Continue | parser.NoChildren
	}
	state := f.BlockParser.Continue(n, reader, pc)
	f.closed[n] = state == parser.Close
	return state
}

func indentOf(line string) int {
	width, _ := util.IndentWidth(util.StringToReadOnlyBytes(line), 0)
	return width
}

// written returns blocks as they stand in the file, less the indentation that they share.
func written(blocks []block) string {
	blocks = slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.kind == unseen })
	if len(blocks) == 0 {
		return ""
	}
	shared := slices.MinFunc(blocks, func(a, b block) int { return a.indent - b.indent }).indent
	var out strings.Builder
	for _, b := range blocks {
		for line := range strings.Lines(b.source) {
			for width := 0; width < shared && strings.IndexAny(line, " \t") == 0; line = line[1:] {
				width += indentOf(line[:1])
			}
			out.WriteString(strings.TrimRight(line, " \n") + "\n")
		}
	}
	return strings.TrimSpace(out.String())
}

var spanParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 0)))
})

// spans splits words into prose and `code`, with a space for each line break.
// prose[i] comes before code[i], and the last prose after all.
func spans(words string) (prose, code []string) {
	words = strings.TrimSpace(strings.ReplaceAll(words, "\n", " "))
	if !strings.Contains(words, "`") {
		return []string{words}, nil
	}
	source := []byte(words)
	var between strings.Builder
	_ = ast.Walk(spanParser().Parse(mdtext.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch piece, ok := n.(*ast.Text); {
		case !ok || !entering:
		case n.Parent().Kind() == ast.KindCodeSpan:
			prose, code = append(prose, between.String()), append(code, string(piece.Value(source)))
			between.Reset()
		default:
			between.Write(piece.Value(source))
		}
		return ast.WalkContinue, nil // so Walk cannot fail
	})
	return append(prose, between.String()), code
}

// proseOf returns words without their code.
func proseOf(words string) string {
	prose, _ := spans(words)
	return strings.Join(prose, " ")
}
