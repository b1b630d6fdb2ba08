package plan

import (
	"gopkg.in/yaml.v3"

	"github.com/orch/orch/internal/text"
)

const (
	maxBytes   = 8 << 20
	maxWorkers = 10_000
	// maxValues bounds the parser's memory, at some 200 bytes a value. Without
	// it, 8 MiB of "a," would take a gigabyte before any worker was counted.
	maxValues = 500_000
	// maxExpanded bounds what aliases, foreach and inheritance may grow a plan
	// to, counting each value as its length plus valueOverhead.
	maxExpanded   = 32 << 20
	valueOverhead = 32
)

// checkValues estimates, without parsing, how many keys and values the file has:
// one may start after a line break, a comma, a colon, a bracket, "-" or "?".
func (s *source) checkValues() error {
	values, expected := 0, true
	for offset, char := range string(s.text) {
		switch char {
		case '\n', '\u0085', '\u2028', '\u2029', ',', ':', '[', '{':
			expected = true
		case ' ', '\t', ']', '}':
		default:
			if !expected {
				continue
			}
			values++
			if values > maxValues {
				return refusal(s.atOffset(offset), "the file has more than %s keys and values, and a plan may have %s workers at most: split it",
					text.Number(maxValues), text.Number(maxWorkers))
			}
			expected = char == '-' || char == '?'
		}
	}
	return nil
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
			total += size
			if total > maxExpanded {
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
