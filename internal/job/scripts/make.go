package scripts

import (
	"cmp"
	"path"
	"strings"

	"github.com/orch/orch/internal/text"
)

var (
	assignment = text.Pattern(`^(?:export\s+|override\s+)?([\w.-]+)\s*([:?+]*)=\s*(.*)`)
	reference  = text.Pattern(`\$\$|\$\([\w.-]+\)|\$\{[\w.-]+\}|\$<`)
)

// makefile is what a makefile, or a justfile, says of its targets.
type makefile struct {
	vars  map[string]string
	rules map[string][]*rule
	first string // the default target
}

type rule struct{ needs, recipe []string }

// make follows make or just, which reads the first of names unless it is told otherwise.
func (f *finder) make(args, dirs []string, names ...string) {
	var goals []string
	for i := 0; i < len(args); i++ {
		switch arg, valued := args[i], i+1 < len(args); {
		case valued && (arg == "-C" || arg == "--directory"):
			i++
			dirs = resolve(args[i], dirs)
		case valued && (arg == "-f" || arg == "--file" || arg == "--justfile"):
			i++
			names = []string{args[i]}
		case strings.HasPrefix(arg, "-C"), strings.HasPrefix(arg, "--directory="):
			dirs = resolve(strings.TrimPrefix(strings.TrimPrefix(arg, "-C"), "--directory="), dirs)
		case strings.HasPrefix(arg, "--file="):
			names = []string{strings.TrimPrefix(arg, "--file=")}
		case arg == "run", startsCommand(arg):
			goals = append(goals, arg)
		}
	}
	for _, dir := range dirs {
		source := f.openFirst(dir, names)
		m := &makefile{vars: map[string]string{"MAKE": "make", "CURDIR": "."}, rules: map[string][]*rule{}}
		f.parseMakefile(m, source, dir, map[string]bool{})
		if len(goals) == 0 {
			f.build(m, cmp.Or(m.vars[".DEFAULT_GOAL"], m.first), dir)
		}
		for _, goal := range goals {
			f.build(m, goal, dir)
		}
	}
}

func (f *finder) parseMakefile(m *makefile, source, dir string, included map[string]bool) {
	current := &rule{}
	for line := range strings.Lines(strings.ReplaceAll(source, "\\\n", " ")) {
		words := strings.Fields(m.expand(line, 0))
		switch set := assignment().FindStringSubmatch(line); {
		case len(words) == 0 || line[0] == '#':
		case line[0] == '\t' || line[0] == ' ':
			current.recipe = append(current.recipe, line)
		case set != nil && set[2] == "+":
			m.vars[set[1]] += " " + set[3]
		case set != nil:
			m.vars[set[1]] = set[3]
		case words[0] == "include" || words[0] == "-include":
			for _, word := range words[1:] {
				if name := path.Join(dir, word); !included[name] {
					included[name] = true
					more, _ := f.open(name)
					f.parseMakefile(m, more, dir, included)
				}
			}
		case strings.Contains(line, ":"):
			current = m.addRule(m.expand(line, 0))
		}
	}
}

func (m *makefile) addRule(line string) *rule {
	targets, rest, _ := strings.Cut(line, ":")
	needs, command, _ := strings.Cut(rest, ";")
	needs, _, _ = strings.Cut(needs, "#")
	r := &rule{needs: strings.Fields(needs), recipe: []string{command}}
	for target := range strings.FieldsSeq(targets) {
		m.rules[target] = append(m.rules[target], r)
		if m.first == "" && !strings.HasPrefix(target, ".") {
			m.first = target
		}
	}
	return r
}

// expand replaces the variables that the makefile sets. To a shell, what is
// left reads as an expansion too.
func (m *makefile) expand(line string, depth int) string {
	const maxDepth = 4
	return reference().ReplaceAllStringFunc(line, func(match string) string {
		value, known := m.vars[strings.Trim(match, "$(){}")]
		if !known || depth == maxDepth {
			return match
		}
		return m.expand(value, depth+1)
	})
}

// build follows the recipes of a target, and of all that it needs.
func (f *finder) build(m *makefile, target, dir string) {
	rules := m.rules[target]
	delete(m.rules, target)
	for _, r := range rules {
		for _, need := range r.needs {
			f.build(m, need, dir)
		}
		if len(r.needs) > 0 {
			m.vars["<"] = r.needs[0]
		}
		for _, line := range r.recipe {
			command := strings.TrimLeft(m.expand(line, 0), "@+- \t")
			f.shell(strings.ReplaceAll(command, "$$", "$"), []string{dir})
		}
	}
}
