package worktree

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
)

// Hidden returns those of files that a pool with [Options.Sparse] set to dirs
// does not check out.
func Hidden(dirs, files []string) []string {
	whole := coneOf(dirs)
	if len(whole) == 0 || whole[""] {
		return nil
	}
	above := withParents(slices.Collect(maps.Keys(whole)))
	above["."] = true
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return above[path.Dir(file)] || whole.covers(file) })
}

func coneOf(dirs []string) pathSet {
	whole := pathSet{}
	for _, dir := range dirs {
		whole[strings.TrimPrefix(path.Clean("/"+dir), "/")] = true
	}
	return whole
}

// conePatterns is what `git sparse-checkout set` would write for dirs. That
// command cannot be used, since it changes the repository's configuration.
func conePatterns(dirs []string) string {
	whole, above := coneOf(dirs), pathSet{}
	if whole[""] {
		return "/*\n"
	}
	patterns := []byte("/*\n!/*/\n")
	for _, dir := range slices.Sorted(maps.Keys(whole)) {
		if whole.holdsParentOf(dir) {
			continue
		}
		for parent := range parents(dir) {
			if !above[parent] {
				above[parent] = true
				patterns = fmt.Appendf(patterns, "/%s/\n!/%[1]s/*/\n", git.EscapeGlob(parent))
			}
		}
		patterns = fmt.Appendf(patterns, "/%s/\n", git.EscapeGlob(dir))
	}
	return string(patterns)
}
