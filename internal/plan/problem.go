package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/orch/orch/internal/text"
)

// Position is a place in a file. Line and Column count from 1.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	return fmt.Sprintf("%s:%d:%d", text.Line(p.File), p.Line, p.Column)
}

// Problem is one thing that is wrong with a plan or config.
type Problem struct {
	Position
	Message string
}

func (p Problem) String() string { return p.Position.String() + ": " + text.Line(p.Message) }

// Error lists all that is wrong with a plan and its configuration, in the order
// of the files' lines.
type Error struct {
	Problems []Problem
	// Omitted counts the problems beyond those that are listed.
	Omitted int
}

func (e *Error) Error() string {
	if len(e.Problems) == 1 {
		return e.Problems[0].String()
	}
	lines := append([]string{text.Count(len(e.Problems)+e.Omitted, "problem") + ":"}, text.Each(e.Problems, Problem.String)...)
	if e.Omitted > 0 {
		lines = append(lines, "and "+text.Number(int64(e.Omitted))+" more")
	}
	return strings.Join(lines, "\n")
}

func refusal(at Position, format string, args ...any) *Error {
	return &Error{Problems: []Problem{{at, fmt.Sprintf(format, args...)}}}
}

// maxProblems bounds the time spent on suggestions as well as the message.
const maxProblems = 100

// problems collects what is wrong, so that it can all be said at once.
type problems struct{ found Error }

func (p *problems) add(at Position, format string, args ...any) {
	if len(p.found.Problems) >= maxProblems {
		p.found.Omitted++
		return
	}
	// An alias or a foreach repeats the fault of the text that it stands for.
	if problem := (Problem{at, fmt.Sprintf(format, args...)}); !slices.Contains(p.found.Problems, problem) {
		p.found.Problems = append(p.found.Problems, problem)
	}
}

func (p *problems) err() error {
	if len(p.found.Problems) == 0 {
		return nil
	}
	slices.SortStableFunc(p.found.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return &p.found
}

func quote(s string) string { return strconv.Quote(text.Clip(s, 80)) }

// fold makes max_steps, max-steps and maxSteps the same word.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

// suggestion is the advice for a word that is not among the known ones. It is
// worked out only if it is printed.
type suggestion struct {
	word  string
	known []string
}

func (s suggestion) String() string {
	if best := nearest(s.word, s.known); best != "" {
		return "did you mean " + quote(best) + "?"
	}
	return "choose from " + text.List(s.known, 30)
}

// nearest returns the known word that word is most likely a slip for, or "".
func nearest(word string, known []string) string {
	typed := fold(text.Clip(word, 40))
	best, least := "", len(typed)/3+1
	for _, candidate := range known {
		other := fold(candidate)
		if gap := len(other) - len(typed); gap < least && -gap < least {
			if d := distance(typed, other); d < least {
				best, least = candidate, d
			}
		}
	}
	if best != "" || len(typed) < 3 {
		return best
	}
	for _, candidate := range known {
		if other := fold(candidate); strings.HasPrefix(other, typed) || strings.HasSuffix(other, typed) {
			return candidate
		}
	}
	return ""
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, last, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, last, row = last, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := last[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, last[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}

// keyAdvice says what to write in place of a key that a struct does not have.
// It is worked out only if it is printed.
type keyAdvice struct {
	entry
	within reflect.Type
}

func (a keyAdvice) String() string {
	names := text.Each(keysOf(a.within), func(k key) string { return k.name })
	for _, name := range synonyms(a.identity) {
		if slices.Contains(names, name) {
			return "did you mean " + quote(name) + "?"
		}
	}
	if before, _, ok := strings.Cut(a.key.Value, ":"); ok && slices.Contains(names, before) {
		return "put a space after the colon"
	}
	switch home := homeOf(a.identity); {
	case home != "" && a.within.PkgPath() == reflect.TypeFor[Plan]().PkgPath():
		return "it belongs " + home
	case a.value.Anchor != "" && nearest(a.key.Value, names) == "":
		return fmt.Sprintf("to hold an anchor, call it %s", quote("x-"+a.key.Value))
	}
	return suggestion{a.key.Value, names}.String()
}

// homeOf says where a key belongs that stands at the wrong level.
func homeOf(folded string) string {
	has := func(t reflect.Type) bool {
		return slices.ContainsFunc(keysOf(t), func(k key) bool { return k.folded == folded })
	}
	top := reflect.TypeFor[document]()
	if has(top) {
		return "at the top level"
	}
	var homes []string
	if has(reflect.TypeFor[draft]()) {
		homes = append(homes, "in a worker")
	}
	for _, k := range keysOf(top) {
		if t := top.FieldByIndex(k.index).Type; t.Kind() == reflect.Struct && has(t) {
			homes = append(homes, "under "+k.name)
		}
	}
	return strings.Join(homes, " or ")
}

// synonyms maps what other tools call a thing to what orch does.
func synonyms(folded string) []string {
	return map[string][]string{
		"after": {"depends_on"}, "dependencies": {"depends_on"}, "deps": {"depends_on"}, "needs": {"depends_on"},
		"allow": {"allowed_artifacts"}, "allowedpaths": {"allowed_artifacts"}, "files": {"allowed_artifacts"},
		"paths": {"allowed_artifacts"}, "scope": {"allowed_artifacts"},
		"deny": {"forbidden_artifacts"}, "exclude": {"forbidden_artifacts"}, "forbiddenpaths": {"forbidden_artifacts"},
		"cmd": {"run", "command"}, "command": {"run"}, "script": {"run"},
		"description": {"goal"}, "prompt": {"goal"}, "task": {"goal"},
		"jobs": {"workers"}, "steps": {"workers"}, "tasks": {"workers"},
		"name": {"id"}, "kind": {"archetype"}, "role": {"archetype"}, "type": {"archetype"},
		"retries": {"max_attempts"}, "environment": {"env"}, "base": {"target"}, "matrix": {"foreach"},
		"test": {"verification", "validate"}, "verify": {"verification", "validate"},
		"validate": {"verification"}, "verification": {"validate"},
	}[folded]
}
