package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/orch/orch/internal/text"
)

// WriteJSON writes p in a form that loads again to the same plan.
func (p *Plan) WriteJSON(w io.Writer) error { return text.WriteJSON(w, p) }

// WriteYAML is [Plan.WriteJSON] for people.
func (p *Plan) WriteYAML(w io.Writer) error {
	source, err := EncodeYAML(p)
	if err == nil {
		_, err = w.Write(source)
	}
	return err
}

// EncodeYAML returns v as YAML, with the keys and the order of its JSON form.
func EncodeYAML(v any) ([]byte, error) {
	n, err := nodeOf(v)
	if err != nil {
		return nil, err
	}
	return encodeNode(n)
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

func encodeNode(n *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(n)
	return out.Bytes(), err
}

// restyle quotes only what must be, and puts short lists of words on one line.
func restyle(n *yaml.Node) {
	const maxInline = 60
	width := 0
	for _, child := range n.Content {
		restyle(child)
		width += len(child.Value) + 2
		if child.Kind != yaml.ScalarNode || strings.ContainsAny(child.Value, " \n") {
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

// Redacted returns a deep copy of p in which each env value is replaced by its
// hash: enough to see that it changed, and safe to store.
func (p *Plan) Redacted() *Plan {
	redacted := *p
	cloneLists(reflect.ValueOf(&redacted).Elem())
	redacted.Agents, redacted.Reviewers = maps.Clone(p.Agents), maps.Clone(p.Reviewers)
	for name, agent := range p.Agents {
		agent.Args, agent.Env = slices.Clone(agent.Args), hashed(agent.Env)
		redacted.Agents[name] = agent
	}
	for i := range redacted.Workers {
		redacted.Workers[i].Env = hashed(p.Workers[i].Env)
	}
	return &redacted
}

// cloneLists replaces each slice within v by a copy.
func cloneLists(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			cloneLists(field)
		}
	case v.Kind() == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			cloneLists(v.Index(i))
		}
	}
}

func hashed(env map[string]string) map[string]string {
	env = maps.Clone(env)
	for name, value := range env {
		env[name] = hashValue(name, value)
	}
	return env
}

func hashValue(name, value string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(name+"="+value)))
}

// Env returns each entry of every env in p, as NAME=VALUE.
func (p *Plan) Env() []string {
	var pairs []string
	add := func(env map[string]string) {
		for name, value := range env {
			pairs = append(pairs, name+"="+value)
		}
	}
	for _, agent := range p.Agents {
		add(agent.Env)
	}
	for i := range p.Workers {
		add(p.Workers[i].Env)
	}
	return pairs
}
