package typed

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxNesting bounds quotes and lists within each other, whose cost grows with its square.
const maxNesting = 32

// proseLine is a whole line of a paragraph or a heading.
type proseLine struct {
	span
	// inQuote means that Markdown joins it to a block quote, though it has no ">".
	inQuote bool
}

func proseLines(message string) []proseLine {
	blocks := blockParser()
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

func blockParser() parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(shallow{parser.NewListParser()}, 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(shallow{parser.NewBlockquoteParser()}, 800),
		util.Prioritized(parser.NewHTMLBlockParser(), 900),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	))
}

// shallow opens no block below maxNesting.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader mdtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxNesting {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}
