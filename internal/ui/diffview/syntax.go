package diffview

import (
	"cmp"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"

	"github.com/orch/orch/internal/text"
)

// class is a syntax colour. Its value is the page's CSS class.
type class string

const (
	classPlain    class = ""
	classKeyword  class = "k"
	classType     class = "t"
	classFunction class = "f"
	classString   class = "s"
	classNumber   class = "n"
	classComment  class = "c"
)

// maxColouredLine keeps minified files away from the lexers' regular expressions.
const maxColouredLine = 2000

// token colours a line from the end of the token before it up to end.
type token struct {
	end   int
	class class
}

// segment is a piece of a line that is drawn in one style. Its text is safe to show.
type segment struct {
	text    string
	class   class
	changed bool
}

// colours holds the tokens of both sides of a file, line by line.
type colours struct{ old, new [][]token }

// colour reads a file's syntax as far as its last hunk or, with whole, to the
// end of its new side.
func colour(f *File, whole bool) colours {
	if f.Old.content == "" && f.New.content == "" {
		return colours{}
	}
	lexer := lexerFor(path.Base(f.Path))
	if lexer == nil {
		return colours{}
	}
	var lastOld, lastNew int
	for _, h := range f.Hunks {
		for _, l := range h.Lines {
			if l.deleted() {
				lastOld = l.Old
			}
			lastNew = max(lastNew, l.New)
		}
	}
	if whole {
		lastNew = len(f.New.content)
	}
	return colours{tokenise(lexer, f.Old.content, lastOld), tokenise(lexer, f.New.content, lastNew)}
}

// lexersByPattern indexes the languages by their file names and "*.ext" patterns.
// The registry's own Match takes milliseconds for each name.
var lexersByPattern = sync.OnceValue(func() map[string]chroma.Lexer {
	ranked := chroma.PrioritisedLexers(slices.Clone(lexers.GlobalLexerRegistry.Lexers))
	sort.Stable(ranked)
	index := map[string]chroma.Lexer{}
	for _, lexer := range slices.Backward(ranked) {
		for _, pattern := range lexer.Config().Filenames {
			index[pattern] = lexer
		}
	}
	return index
})

func lexerFor(name string) chroma.Lexer {
	return cmp.Or(lexersByPattern()[name], lexersByPattern()["*"+path.Ext(name)])
}

// tokenise returns the tokens of content's first limit lines.
func tokenise(lexer chroma.Lexer, content string, limit int) [][]token {
	if limit == 0 {
		return nil
	}
	for line := range strings.Lines(content) {
		if len(line) > maxColouredLine {
			return nil
		}
	}
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, content)
	if err != nil {
		return nil
	}
	var lines [][]token
	var line []token
	column := 0
	for t := range tokens {
		c := classOf(t.Type)
		for piece := range strings.Lines(t.Value) {
			column += len(piece)
			if last := len(line) - 1; last >= 0 && line[last].class == c {
				line = line[:last]
			}
			line = append(line, token{column, c})
			if strings.HasSuffix(piece, "\n") {
				lines, line, column = append(lines, line), nil, 0
			}
		}
		if len(lines) >= limit {
			break
		}
	}
	return append(lines, line)
}

func classOf(t chroma.TokenType) class {
	switch {
	case t == chroma.KeywordType, t == chroma.NameClass, t.InSubCategory(chroma.NameBuiltin), t == chroma.NameTag:
		return classType
	case t == chroma.KeywordConstant, t == chroma.NameConstant, t.InSubCategory(chroma.LiteralNumber):
		return classNumber
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t.InSubCategory(chroma.CommentPreproc):
		return classKeyword
	case t.InSubCategory(chroma.NameFunction), t == chroma.NameDecorator, t == chroma.NameAttribute,
		t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return classFunction
	case t.InSubCategory(chroma.LiteralString):
		return classString
	case t.InCategory(chroma.Comment):
		return classComment
	}
	return classPlain
}

// segments cuts a line wherever its colour or its changedness changes. The
// text always comes from the line, so a lexer's mistake can only miscolour it.
// The carriage return of a CRLF shows only where it is what changed.
func (c colours) segments(l Line) []segment {
	side, number := c.new, l.New
	if l.deleted() {
		side, number = c.old, l.Old
	}
	var tokens []token
	if number <= len(side) {
		tokens = side[number-1]
	}
	line, words := l.Text, l.Words
	if len(words) == 0 || words[len(words)-1].End < len(line) {
		line = strings.TrimSuffix(line, "\r")
	}
	var out []segment
	for at := 0; at < len(line); {
		for len(tokens) > 0 && tokens[0].end <= at {
			tokens = tokens[1:]
		}
		for len(words) > 0 && words[0].End <= at {
			words = words[1:]
		}
		s, end := segment{}, len(line)
		if len(tokens) > 0 {
			s.class, end = tokens[0].class, min(end, tokens[0].end)
		}
		s.changed = len(words) > 0 && words[0].Start <= at
		if s.changed {
			end = min(end, words[0].End)
		} else if len(words) > 0 {
			end = min(end, words[0].Start)
		}
		s.text, at = text.Exact(line[at:end]), end
		out = append(out, s)
	}
	return out
}
