package confine

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/fspath"
)

// policy maps physical paths to whether they may be written, with all that is in
// them. The longest path decides, and what lies in none may be written.
type policy map[string]bool

// set leaves out the paths that do not exist.
func (p policy) set(writable bool, paths ...string) {
	for _, path := range paths {
		if physical, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			p[physical] = writable
		}
	}
}

// open makes path writable without exception.
func (p policy) open(path string) {
	maps.DeleteFunc(p, func(inner string, _ bool) bool { return fspath.Holds(path, inner) })
	p[path] = true
}

func (p policy) allows(path string) bool {
	for {
		if writable, listed := p[path]; listed {
			return writable
		}
		if path == filepath.Dir(path) {
			return true
		}
		path = filepath.Dir(path)
	}
}

// protectsWithin reports whether dir or anything in it is read-only by an entry of its own.
func (p policy) protectsWithin(dir string) bool {
	for path, writable := range p {
		if !writable && fspath.Holds(dir, path) {
			return true
		}
	}
	return false
}

// borders lists the paths that differ from their parent directory, outermost first.
func (p policy) borders() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(path string) bool {
		return p[path] == p.allows(filepath.Dir(path))
	})
}
