package program

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/text"
)

// strays returns those of paths that are in the worktree and out of scope, from
// its root. What lies outside the worktree is the sandbox's concern.
func (s *session) strays(paths ...string) (outside []string) {
	if s.req.Allows == nil {
		return nil
	}
	root := fspath.Physical(s.req.Dir)
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(root, path)
		}
		if relative, ok := fspath.Below(root, fspath.Physical(path)); ok && relative != "" && !s.req.Allows(relative) {
			outside = append(outside, relative)
		}
	}
	return outside
}

// refuseWrite returns why the agent may not write paths, or "" if it may.
func (s *session) refuseWrite(paths ...string) string {
	outside := s.strays(paths...)
	if len(outside) == 0 {
		return ""
	}
	s.end.Strays = slices.Concat(s.end.Strays, outside)
	s.logf("! refused a write out of scope: %s", text.Paths(outside, 10))
	return fmt.Sprintf("Refused, as it is out of your scope: %s. %s", text.Paths(outside, 10), scopeAdvice)
}

const scopeAdvice = "Work that changes such a path is refused as a whole. Do without it, or report `blocked` and ask for it."
