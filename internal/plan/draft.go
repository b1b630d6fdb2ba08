package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/orch/orch/internal/text"
)

// Draft is a plan that a program has made, and that is not resolved yet. A zero
// field is not set, so it comes from the configuration or the defaults. A list
// that is empty, and not nil, overrides those.
type Draft Plan

// Source returns the text that loads as d.
func (d Draft) Source() ([]byte, error) { return EncodeYAML(withoutZeros(reflect.ValueOf(d))) }

// withoutZeros returns what encodes as v does, less the keys that are not set.
func withoutZeros(v reflect.Value) any {
	switch {
	case v.Type() == reflect.TypeFor[BarrierRules](): // set as a whole, since a ratio may be 0
	case v.Kind() == reflect.Struct:
		set := map[string]any{}
		for _, k := range keysOf(v.Type()) {
			if field := v.FieldByIndex(k.index); !field.IsZero() {
				set[k.name] = withoutZeros(field)
			}
		}
		return set
	case v.Kind() == reflect.Slice:
		items := []any{}
		for _, item := range v.Seq2() {
			items = append(items, withoutZeros(item))
		}
		return items
	}
	return v.Interface()
}

// Resolve checks further workers, given as in a [Draft], and fills them in as if
// p had listed them last. opts has the Root, File and Executor that p was loaded with.
func (p *Plan) Resolve(opts LoadOptions, workers []Worker) ([]Worker, error) {
	for _, w := range workers {
		// A run settles these once, when it reads its plan.
		if len(w.Env) > 0 || w.Branch != "" || w.Reads != "" {
			return nil, fmt.Errorf("worker %s has env, branch or reads, so it cannot be added to a run: put it in the plan", quote(w.ID))
		}
	}
	grown := Draft(*p)
	grown.Workers = slices.Concat(p.Workers, workers)
	source, err := grown.Source()
	if err != nil {
		return nil, err
	}
	l, loaded := newLoader(opts), &Loaded{Path: opts.File}
	if l.lay("<workers>", source, false) == nil {
		return nil, l.err()
	}
	err = l.resolve(loaded)
	if refused, ok := errors.AsType[*Error](err); ok {
		return nil, errors.New(strings.Join(refused.Messages(), "\n"))
	} else if err != nil {
		return nil, err
	}
	return loaded.Plan.Workers[len(p.Workers):], nil
}

// Messages lists the problems without their positions, for a reader who never saw the text.
func (e *Error) Messages() []string {
	return text.Each(e.Problems, func(p Problem) string { return p.Message })
}
