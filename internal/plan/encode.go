package plan

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"gopkg.in/yaml.v3"
)

// WriteJSON writes p in a form that loads again to the same plan.
func (p *Plan) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(p)
}

// WriteYAML is [Plan.WriteJSON] for people.
func (p *Plan) WriteYAML(w io.Writer) error { return EncodeYAML(w, p) }

// EncodeYAML writes v as YAML, with the keys and the order of its JSON form.
func EncodeYAML(w io.Writer, v any) error {
	n, err := nodeOf(v)
	if err != nil {
		return err
	}
	return encodeNode(w, n)
}

func nodeOf(v any) (*yaml.Node, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	s := &source{text: data}
	if err := s.parseJSON(); err != nil {
		return nil, err
	}
	restyle(s.root)
	return s.root, nil
}

func encodeNode(w io.Writer, n *yaml.Node) error {
	var out bytes.Buffer // the encoder would hide a writer's error in its own
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(n); err != nil {
		return err
	}
	_, err := w.Write(out.Bytes())
	return err
}

// restyle quotes only what must be, and puts short lists of words on one line.
func restyle(n *yaml.Node) {
	const maxInline = 60
	width := 0
	for _, child := range n.Content {
		restyle(child)
		if width += len(child.Value) + 2; child.Kind != yaml.ScalarNode || strings.ContainsAny(child.Value, " \n") {
			width += maxInline
		}
	}
	switch {
	case n.Kind == yaml.SequenceNode && width <= maxInline:
		n.Style = yaml.FlowStyle
	case n.Tag == "!!str" && (n.Value == "<<" || n.Value != strings.TrimLeft(n.Value, " \t\n") || strings.ContainsAny(n.Value, "\u0085\u2028\u2029")):
		// The encoder's other styles do not bring these back as they were.
		n.Style = yaml.DoubleQuotedStyle
	}
}
