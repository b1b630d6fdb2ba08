// Package scope matches paths against the patterns that say where a worker may
// write. It does no I/O.
//
// Where a pattern can be read two ways, allowing takes the narrow reading and
// forbidding the wide one.
package scope

// Rule is the reason why a path may not be written.
type Rule string

// The rules that patterns alone decide.
const (
	Forbidden      Rule = "forbidden"
	OutsideAllowed Rule = "outside_allowed"
)

// Scope is a set of paths. It is safe for concurrent use.
type Scope struct{ allowed, forbidden []*Pattern }

// New compiles a scope. With no allowed pattern, nothing may be written.
func New(allowed, forbidden []string) (s *Scope, err error) {
	s = &Scope{}
	if s.allowed, err = compileAll(allowed); err != nil {
		return nil, err
	}
	if s.forbidden, err = compileAll(forbidden); err != nil {
		return nil, err
	}
	return s, nil
}

func compileAll(texts []string) (patterns []*Pattern, err error) {
	patterns = make([]*Pattern, len(texts))
	for i, text := range texts {
		if patterns[i], err = Compile(text); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

// Allows reports whether a write to path breaks no rule.
func (s *Scope) Allows(path string) bool {
	rule, _ := s.Judge(path)
	return rule == ""
}

// Judge returns the rule that a write to path breaks, or "" if it breaks none.
// With [Forbidden] comes the first pattern that matched, as it was written.
func (s *Scope) Judge(path string) (rule Rule, pattern string) {
	names := splitPath(path)
	for _, p := range s.forbidden {
		if matchAny(p.wide, names, ignoreCase) {
			return Forbidden, p.text
		}
	}
	for _, p := range s.allowed {
		if matchAny(p.narrow, names, exactCase) {
			return "", ""
		}
	}
	return OutsideAllowed, ""
}
