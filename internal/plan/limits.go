package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/orch/orch/internal/scope"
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
	// maxPaths and maxPathBytes bound a plan's patterns, with their braces written out.
	maxPaths     = 100_000
	maxPathBytes = 4 << 20
	// maxArgument is the longest argument, or NAME=VALUE, that Linux starts a program with.
	maxArgument = 128<<10 - 1
	// maxEnv leaves room for two of them within macOS's limit on all arguments together.
	maxEnv = 400 << 10

	// MaxContextFile is the largest file that a brief takes anything from.
	MaxContextFile = 8 << 20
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
		return false // without the work of counting
	}
	size := 0
	for _, list := range lists {
		for _, value := range list {
			size += valueOverhead + len(value)
		}
	}
	return l.growBy(d, size)
}

// growBy is grow for so many bytes.
func (l *loader) growBy(d *draft, size int) bool {
	if l.expanded > maxExpanded {
		return false
	}
	l.expanded += size
	if l.expanded > maxExpanded {
		l.add(l.at(d), "with each worker's share of foreach, braces, depends_on and forbidden_artifacts written out, the plan is larger than 32 MiB: split it")
	}
	return l.expanded <= maxExpanded
}

// patternSet holds the patterns of a plan, each compiled once.
type patternSet struct {
	compiled     map[string]*scope.Pattern
	paths, bytes int
}

func (s *patternSet) full() bool { return s.paths > maxPaths || s.bytes > maxPathBytes }

// add checks a pattern, and that the plan has room for it. It says only once that the plan has not.
func (s *patternSet) add(pattern, root string) error {
	if s.full() || s.compiled[pattern] != nil {
		return nil
	}
	compiled, err := scope.CompileIn(pattern, root)
	if err != nil {
		return err
	}
	s.compiled[pattern] = compiled
	paths, bytes := compiled.Size()
	s.paths, s.bytes = s.paths+paths, s.bytes+bytes
	if s.full() {
		return fmt.Errorf("with their braces written out, the plan's patterns come to more than %s paths or 4 MiB: name directories, or use wildcards", text.Number(maxPaths))
	}
	return nil
}

// get returns the valid ones of patterns, compiled.
func (s *patternSet) get(patterns []string) (compiled []*scope.Pattern) {
	for _, pattern := range patterns {
		if s.compiled[pattern] == nil {
			s.compiled[pattern], _ = scope.Compile(pattern) // one that orch has added
		}
		if found := s.compiled[pattern]; found != nil {
			compiled = append(compiled, found)
		}
	}
	return compiled
}

// braces returns the size of those of patterns that stand for several paths, written out.
func (s *patternSet) braces(patterns []string) (size int) {
	for _, pattern := range s.get(patterns) {
		if paths, bytes := pattern.Size(); paths > 1 {
			size += paths*valueOverhead + bytes
		}
	}
	return size
}

// checkArgument refuses a value that goes to a program, if no program could be started with it.
func checkArgument(k key, value string) error {
	passed := k.rule == "command" || slices.Contains([]string{"run", "notify", "command", "acp", "args", "model", "foreach"}, k.name)
	if k.name == "foreach" {
		value = ItemVariable + "=" + value
	}
	if passed && len(value) > maxArgument {
		return errors.New("is longer than 128 KiB, the most that a program can be started with: put it in a file")
	}
	return nil
}

func (l *loader) checkEnvs() {
	for name, agent := range l.doc.Agents {
		if err := checkEnv(agent.Env); err != nil {
			l.add(l.agentPlaces[name], "env: %v", err)
		}
	}
	for i := range l.doc.Workers {
		if err := checkEnv(l.doc.Workers[i].Env); err != nil {
			l.add(l.at(&l.doc.Workers[i].Env), "env: %v", err)
		}
	}
}

func checkEnv(env map[string]string) error {
	total := 0
	for _, name := range slices.Sorted(maps.Keys(env)) {
		size := len(name) + len("=") + len(env[name])
		if size > maxArgument {
			return fmt.Errorf("%s is longer than 128 KiB, the most that a program can be started with: put the value in a file", quote(name))
		}
		total += size
	}
	if total > maxEnv {
		return errors.New("is larger than 400 KiB in all: put the long values in files")
	}
	return nil
}
