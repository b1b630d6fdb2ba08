package plan

import "gopkg.in/yaml.v3"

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
