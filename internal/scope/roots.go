package scope

import (
	"slices"
	"strings"
	"unicode"
)

// Roots returns the files and directories outside of which the scope allows
// nothing. "" is the whole repository.
func (s *Scope) Roots() (roots []string) {
	for _, p := range s.allowed {
		for _, g := range p.narrow {
			roots = append(roots, g.root())
		}
	}
	return roots
}

// root is the leading names that can be spelled in one way only.
func (g glob) root() string {
	var names []string
	for _, n := range g {
		if !n.literal || slices.ContainsFunc(n.text, func(t token) bool { return t.char > unicode.MaxASCII }) {
			break
		}
		names = append(names, n.String())
	}
	return strings.Join(names, "/")
}
