package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/orch/orch/internal/text"
)

// maxSearched is the size up to which a file is parsed again to find its fault.
const maxSearched = 256 << 10

var startsAsJSON = text.Pattern(`\A\s*(?://.*\s*)*\{\s*["/]`)

// syntaxError gives the parser's complaint a position, and a likely cure.
func (s *source) syntaxError(yamlErr error) error {
	if strings.HasSuffix(s.name, ".json") || startsAsJSON().Match(s.text) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(s.text, new(json.RawMessage))); ok {
			offset := max(int(syntax.Offset)-1, 0)
			if bytes.HasPrefix(s.text[offset:], []byte("/")) {
				return refusal(s.atOffset(offset), "not valid JSON, which has no comments: remove this one")
			}
			return refusal(s.atOffset(offset), "not valid JSON: %v", syntax)
		}
	}
	message, number := strings.TrimPrefix(yamlErr.Error(), "yaml: "), 1
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		var digits string
		digits, message, _ = strings.Cut(rest, ": ")
		number, _ = strconv.Atoi(digits)
	}
	if len(s.text) <= maxSearched {
		number = s.faultyLine(yamlErr)
	}
	// These make a line part of the next one's value, and so move the complaint.
	if before := bytes.TrimSpace(s.line(number - 1)); bytes.HasPrefix(before, []byte("//")) || bytes.Contains(before, []byte(":\u00a0")) {
		number--
	}
	line := string(s.line(number))
	offset, cure := diagnose(line, message)
	return refusal(Position{s.name, number, utf8.RuneCountInString(line[:offset]) + 1}, "not valid YAML (%s): %s", message, cure)
}

// faultyLine finds the line with which the text begins to fail as the whole
// does. The parser's own number is often that of the enclosing block, or absent.
func (s *source) faultyLine(whole error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(s.text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := parseYAML(s.text[:ends[i]])
		return err != nil && err.Error() == whole.Error()
	})
}

// diagnose looks in a line that YAML refused for the slips that people make.
func diagnose(line, message string) (offset int, cure string) {
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	value := len(line) - len(strings.TrimLeft(line, " -"))
	if colon := strings.Index(line, ": "); colon >= 0 {
		value = len(line) - len(strings.TrimLeft(line[colon+1:], " "))
	}
	const putInQuotes = "put the whole value in 'single quotes'"
	switch rest := line[value:]; {
	case strings.Contains(line[:indent], "\t"):
		return strings.IndexByte(line, '\t'), "indent with spaces, not tabs"
	case strings.HasPrefix(line[indent:], "\u00a0"), strings.Contains(line, ":\u00a0"):
		return strings.Index(line, "\u00a0"), "this is a no-break space: type a plain one"
	case strings.HasPrefix(line[indent:], "//"):
		return indent, "a comment starts with #"
	case strings.HasPrefix(line, "```"):
		return 0, "remove the Markdown fence"
	case strings.HasPrefix(line, "<<<<<<<"), strings.HasPrefix(line, "======="):
		return 0, "settle this merge conflict first"
	case strings.Contains(message, "escape"), strings.Contains(message, "hexdecimal"):
		return max(strings.IndexByte(line, '\\'), 0), `a \ is an escape within "double quotes": ` + putInQuotes
	case strings.Contains(message, "unknown anchor"), strings.Contains(message, "alphabetic or numeric"):
		return max(strings.IndexAny(line, "*&"), 0), "YAML reads a leading * or & as an alias or anchor: if it is text, put it in quotes"
	case strings.HasPrefix(rest, "[") && strings.Contains(rest, "{"):
		return value + strings.IndexByte(rest, '{'), "within [ ], put a value that holds { or [ in quotes"
	case strings.HasPrefix(rest, "[") && (strings.Contains(rest, "[!") || strings.Contains(rest, ", !")):
		return value + strings.IndexByte(rest, '!'), "YAML reads a leading ! as a tag; to leave paths out, list them under forbidden_artifacts"
	case strings.Contains(message, "end of stream"):
		return value, "close the quotation"
	case strings.Contains(message, "expected ','"):
		return value, "close the bracket, separate the entries with commas, and quote any that holds a bracket"
	case strings.Contains(rest, ": "), strings.HasSuffix(rest, ":"):
		return value + strings.IndexByte(rest, ':'), "YAML reads a colon as the end of a key: " + putInQuotes
	case rest != "" && strings.ContainsAny(rest[:1], "[{\"'`@%|>"):
		return value, "YAML gives a leading " + rest[:1] + " a meaning: " + putInQuotes
	}
	return indent, "check the indentation here, and that each key ends in a colon and a space"
}

// tagged reports whether n starts with a "!", which YAML takes as a tag and
// drops: `! grep TODO` would become the opposite command.
func (s *source) tagged(n *yaml.Node) bool {
	if n.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(n.Tag, "!!")
	}
	if n.Kind != yaml.ScalarNode {
		return false
	}
	// The parser keeps no trace of a "!" that stands alone.
	if s.bangs == nil {
		s.bangs = map[Position]bool{}
		at := s.start()
		for rest := s.text; len(s.bangs) < maxValues; {
			i := bytes.Index(rest, []byte("! "))
			if i < 0 {
				break
			}
			at = advance(at, rest[:i])
			s.bangs[at] = true
			at.Column, rest = at.Column+1, rest[i+1:]
		}
	}
	return s.bangs[s.at(n)]
}
