package typed

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"

	"github.com/orch/orch/internal/text/markdown"
)

// proseLine is a whole line of a paragraph or a heading.
type proseLine struct {
	span
	// inQuote means that Markdown joins it to a block quote, though it has no ">".
	inQuote bool
}

func proseLines(message string) []proseLine {
	var lines []proseLine
	quotes := 0
	_ = ast.Walk(markdown.Blocks([]byte(message), parser.NewFencedCodeBlockParser()), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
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
