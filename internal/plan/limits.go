package plan

import (
	"gopkg.in/yaml.v3"

	"github.com/orch/orch/internal/text"
)

const (
	maxBytes   = 8 << 20
	maxWorkers = 10_000
	// maxEntries bounds the parser's memory, at some 400 bytes an entry. Without
	// it, 8 MiB of "a," would take a gigabyte before any worker was counted.
	maxEntries = 300_000
	// maxExpanded bounds what aliases, foreach and inheritance may grow a plan
	// to, counting each value as its length plus valueOverhead.
	maxExpanded   = 32 << 20
	valueOverhead = 32
)

// checkEntries counts, without parsing, the places at which a list item or a key
// can start: after a line break, a comma, an opening bracket, "- " or "? ".
func (s *source) checkEntries() error {
	entries, expected := 0, true
	for offset, char := range s.text {
		switch char {
		case '\n', ',', '[', '{':
			expected = true
		case ' ', '\t', ']', '}':
		default:
			if !expected {
				// The last byte of NEL, LS and PS, which YAML takes as line breaks.
				expected = char == 0x85 && s.text[offset-1] == 0xC2 || char&^1 == 0xA8 && s.text[offset-1] == 0x80
				continue
			}
			// "- id: a" is an item and a key, but costs little more than a key.
			if entries++; entries > maxEntries {
				return refusal(s.atOffset(offset), "the file has more than %s lines and list entries, and a plan may have %s workers at most: split it",
					text.Number(maxEntries), text.Number(maxWorkers))
			}
			expected = (char == '-' || char == '?') && nestsAt(s.text[offset+1:])
		}
	}
	return nil
}

// nestsAt reports whether a list item's text starts another list, as in "- - a".
func nestsAt(rest []byte) bool {
	for i, char := range rest {
		if char != ' ' && char != '\t' {
			return i > 0 && (char == '-' || char == '?')
		}
	}
	return false
}

// checkAliases refuses a document that would be too large, or endless, with its
// aliases written out.
func (s *source) checkAliases() error {
	sizes := map[*yaml.Node]int{} // of the anchored nodes that are complete
	total := 0
	var walk func(n *yaml.Node) error
	walk = func(n *yaml.Node) error {
		before := total
		total += valueOverhead + len(n.Value)
		if n.Kind == yaml.AliasNode {
			size, complete := sizes[n.Alias]
			if !complete {
				return refusal(s.at(n), "alias *%s stands within its own anchor, and so never ends", n.Value)
			}
			if total += size; total > maxExpanded {
				return refusal(s.at(n), "aliases expand the file to more than 32 MiB: use fewer, or move what all workers share to the plan's own keys")
			}
		}
		for _, child := range n.Content {
			if err := walk(child); err != nil {
				return err
			}
		}
		if n.Anchor != "" {
			sizes[n] = total - before
		}
		return nil
	}
	return walk(s.root)
}

// grow accounts for values that a worker gains by expansion, and reports whether
// the plan still has room for them.
func (l *loader) grow(d *draft, lists ...[]string) bool {
	if l.expanded > maxExpanded {
		return false
	}
	for _, list := range lists {
		for _, value := range list {
			l.expanded += valueOverhead + len(value)
		}
	}
	if l.expanded > maxExpanded {
		l.add(l.at(d), "with each worker's share of foreach, depends_on and forbidden_artifacts written out, the plan is larger than 32 MiB: split it")
	}
	return l.expanded <= maxExpanded
}
