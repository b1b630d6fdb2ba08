package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/orch/orch/internal/text"
)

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
