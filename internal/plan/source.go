package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// source is one plan or config file, as UTF-8 with LF line ends.
type source struct {
	name  string
	text  []byte
	root  *yaml.Node        // nil if the file holds nothing
	bangs map[Position]bool // where "! " stands; filled on first use
}

func parseSource(name string, data []byte) (*source, error) {
	s := &source{name: name}
	if err := s.setText(data); err != nil {
		return nil, err
	}
	if err := s.checkValues(); err != nil {
		return nil, err
	}
	// YAML parsers refuse some JSON, such as the escapes that Python writes for emoji.
	if json.Valid(s.text) {
		return s, s.parseJSON()
	}
	documents, err := parseYAML(s.text)
	switch {
	case err != nil:
		return nil, s.syntaxError(err)
	case len(documents) > 1:
		return nil, refusal(s.at(documents[1]), "a second document starts here: remove the `---` above, or move the rest to a file of its own")
	case len(documents) == 0:
		return s, nil
	}
	s.root = documents[0]
	return s, s.checkAliases()
}

// Text reads a file that is to become a plan, in any encoding that a plan may have.
func Text(name string, data []byte) (string, error) {
	s := &source{name: name}
	err := s.setText(data)
	return string(s.text), err
}

func (s *source) setText(data []byte) error {
	if len(data) > maxBytes {
		return refusal(s.start(), "the file is larger than 8 MiB: split the plan, or name long texts under `context`")
	}
	var err error
	if s.text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return refusal(s.start(), "the file is not text (%v): save it as UTF-8", err)
	}
	if bytes.ContainsRune(s.text, '\r') {
		s.text = bytes.ReplaceAll(bytes.ReplaceAll(s.text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	for offset := 0; offset < len(s.text); {
		char, size := utf8.DecodeRune(s.text[offset:])
		if char == 0 || char == utf8.RuneError && size == 1 {
			return refusal(s.atOffset(offset), "byte 0x%02X is not UTF-8 text: save the file as UTF-8", s.text[offset])
		}
		offset += size
	}
	return nil
}

// parseYAML returns the documents that are not empty, and stops at the second.
func parseYAML(text []byte) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(documents) < 2 {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			// For an [Editor], which writes the root back.
			root.HeadComment, root.FootComment = document.HeadComment+root.HeadComment, root.FootComment+document.FootComment
			documents = append(documents, root)
		}
	}
	return documents, nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func (s *source) start() Position { return Position{s.name, 1, 1} }

func (s *source) at(n *yaml.Node) Position { return Position{s.name, n.Line, n.Column} }

func (s *source) atOffset(offset int) Position { return advance(s.start(), s.text[:offset]) }

// advance returns the position that follows text, if text starts at p.
func advance(p Position, text []byte) Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		p.Line, p.Column, text = p.Line+bytes.Count(text, []byte("\n")), 1, text[last+1:]
	}
	p.Column += utf8.RuneCount(text)
	return p
}

// line returns the line with the given number, or nothing if there is none.
func (s *source) line(number int) []byte {
	for line := range bytes.Lines(s.text) {
		if number--; number == 0 {
			return bytes.TrimSuffix(line, []byte("\n"))
		}
	}
	return nil
}

// parseJSON builds the nodes that the YAML parser would, from valid JSON.
func (s *source) parseJSON() error {
	decoder := json.NewDecoder(bytes.NewReader(s.text))
	decoder.UseNumber()
	document := &yaml.Node{}
	open := []*yaml.Node{document}
	at, start := s.start(), 0
	for len(open) > 1 || len(document.Content) == 0 {
		next := len(s.text) - len(bytes.TrimLeft(s.text[decoder.InputOffset():], " \t\n,:"))
		at, start = advance(at, s.text[start:next]), next
		token, err := decoder.Token()
		if err != nil {
			return refusal(at, "%v", err)
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		n, parent := jsonNode(token), open[len(open)-1]
		n.Line, n.Column = at.Line, at.Column
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
	if root := document.Content[0]; !isNull(root) {
		s.root = root
	}
	return nil
}

func jsonNode(token json.Token) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch value := token.(type) {
	case json.Delim:
		if n.Kind = yaml.SequenceNode; value == '{' {
			n.Kind = yaml.MappingNode
		}
	case string:
		n.Tag, n.Value = "!!str", value
	case json.Number:
		n.Value = value.String()
	case bool:
		n.Value = strconv.FormatBool(value)
	default:
		n.Tag = "!!null"
	}
	return n
}
