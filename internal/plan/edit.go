package plan

import (
	"errors"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/orch/orch/internal/text"
)

// Editor changes some keys of a plan's text, and keeps the others with their
// order and their comments. A change never spreads through an alias. The result is YAML.
type Editor struct {
	root, workers *yaml.Node
	err           error
}

// NewEditor starts from a plan that loads.
func NewEditor(name string, data []byte) (*Editor, error) {
	s, err := parseSource(name, data)
	if err != nil {
		return nil, err
	}
	workers := valueOf(s.root, "workers")
	if workers == nil || workers.Kind == yaml.AliasNode {
		return nil, errors.New(name + " has no list of workers of its own to edit")
	}
	if workers.Kind != yaml.SequenceNode {
		only := *workers
		*workers = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&only}}
	}
	return &Editor{root: s.root, workers: workers}, nil
}

func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	if mapping != nil && mapping.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if fold(pair[0].Value) == fold(name) {
				return pair[1]
			}
		}
	}
	return nil
}

func (e *Editor) index(id string) int {
	return slices.IndexFunc(e.workers.Content, func(w *yaml.Node) bool {
		n := valueOf(w, "id")
		return n != nil && n.Value == id
	})
}

// Has reports whether the plan has a worker with this id, as it is written.
func (e *Editor) Has(id string) bool { return e.index(id) >= 0 }

// List returns a worker's own value for a key that takes a list.
func (e *Editor) List(id, name string) (values []string) {
	if !e.Has(id) {
		return nil
	}
	n := valueOf(e.workers.Content[e.index(id)], name)
	if n == nil || isNull(n) {
		return nil
	}
	n = dealias(n)
	if n.Kind == yaml.ScalarNode {
		return []string{n.Value}
	}
	return append(values, text.Each(flatten(n), func(item *yaml.Node) string { return dealias(item).Value })...)
}

// Set gives the plan the keys that the JSON form of fields has.
func (e *Editor) Set(fields any) { e.set(e.root, fields) }

// SetWorker is [Editor.Set] for a worker. A new one goes before the worker
// called last, or else at the end.
func (e *Editor) SetWorker(id, last string, fields any) {
	i := e.index(id)
	if i < 0 {
		i = e.index(last)
		if i < 0 {
			i = len(e.workers.Content)
		}
		e.workers.Content = slices.Insert(e.workers.Content, i, &yaml.Node{Kind: yaml.MappingNode})
	}
	e.set(e.workers.Content[i], fields)
}

func (e *Editor) set(mapping *yaml.Node, fields any) {
	n, err := nodeOf(fields)
	if err != nil {
		e.err = err
		return
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if old := valueOf(mapping, pair[0].Value); old == nil {
			e.unanchor(mapping)
			mapping.Content = append(mapping.Content, pair...)
		} else if old.Kind != yaml.ScalarNode || old.Kind != pair[1].Kind || old.Value != pair[1].Value {
			e.unanchor(mapping)
			e.unshare(old)
			*old = *pair[1]
		}
	}
}

// RemoveWorker takes a worker out, if it is there.
func (e *Editor) RemoveWorker(id string) {
	if i := e.index(id); i >= 0 {
		e.unshare(e.workers.Content[i])
		e.workers.Content = slices.Delete(e.workers.Content, i, i+1)
	}
}

// Bytes returns the edited plan.
func (e *Editor) Bytes() ([]byte, error) {
	keepMeaning(e.root)
	source, err := encodeNode(e.root)
	return source, errors.Join(e.err, err)
}

// keepMeaning keeps the encoder from writing `<<` as `!!merge <<`, and a bare
// {item} as a key with a value.
func keepMeaning(n *yaml.Node) {
	if isBareItem(n) {
		n.Kind, n.Tag, n.Style, n.Value, n.Content = yaml.ScalarNode, "!!str", yaml.DoubleQuotedStyle, itemMark, nil
	}
	if n.Tag == "!!merge" {
		n.Tag = ""
	}
	for _, child := range n.Content {
		keepMeaning(child)
	}
}

// unshare writes out the aliases of n and of all within it, so that a change to
// n reaches nothing else.
func (e *Editor) unshare(n *yaml.Node) {
	for _, child := range n.Content {
		e.unshare(child)
	}
	e.unanchor(n)
}

// unanchor writes out the aliases of n alone.
func (e *Editor) unanchor(n *yaml.Node) {
	if n.Anchor != "" {
		replaceAliases(e.root, n)
		n.Anchor = ""
	}
}

func replaceAliases(n, anchored *yaml.Node) {
	var content []*yaml.Node
	for _, child := range n.Content {
		if child.Alias == anchored {
			content = append(content, writtenOut(n, child)...)
		} else {
			replaceAliases(child, anchored)
			content = append(content, child)
		}
	}
	n.Content = content
}

// writtenOut returns what can stand for n in parent, with no anchor or alias in it.
func writtenOut(parent, n *yaml.Node) []*yaml.Node {
	c := *dealias(n)
	c.Anchor, c.Content = "", nil
	c.HeadComment, c.LineComment, c.FootComment = n.HeadComment, n.LineComment, n.FootComment
	for _, child := range dealias(n).Content {
		c.Content = append(c.Content, writtenOut(&c, child)...)
	}
	if n.Kind == yaml.AliasNode && c.Kind == yaml.SequenceNode && parent.Kind == yaml.SequenceNode {
		return c.Content // as flatten reads it
	}
	return []*yaml.Node{&c}
}
