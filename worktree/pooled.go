package worktree

import (
	"path/filepath"
	"strings"
)

// IsPooled reports whether gitDir is the git directory of a worktree that a [Pool] made.
func IsPooled(gitDir string) bool {
	id, named := strings.CutPrefix(filepath.Base(gitDir), "orch-")
	return named && isSlotID(id)
}
