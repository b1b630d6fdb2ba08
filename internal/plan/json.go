package plan

import (
	"bytes"
	"encoding/json"
	"strconv"

	"gopkg.in/yaml.v3"
)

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
