package plan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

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
