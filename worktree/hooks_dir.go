package worktree

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// commitHooks are the hooks that `git commit` runs.
var commitHooks = []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"}

// hooksDir is where the user's checkout has its hooks. A relative
// core.hooksPath is taken from there: the worktree lacks it if it is ignored,
// and the worker may have changed it if it is not.
func (s *slot) hooksDir() string {
	p := s.pool
	dir := cmp.Or(p.config["core.hookspath"], filepath.Join(p.repo.CommonDir, "hooks"))
	if theirs := hooksIn(p.repo.Dir(), dir); exists(theirs) {
		return theirs
	}
	return hooksIn(s.dir, dir)
}

// hooksIn is the directory that a value of core.hooksPath names in a checkout.
func hooksIn(checkout, hooksPath string) string {
	if rest, ok := strings.CutPrefix(hooksPath, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	} else if filepath.IsAbs(hooksPath) {
		return hooksPath
	}
	return filepath.Join(checkout, hooksPath)
}

func isHook(dir, name string) bool { return unix.Access(filepath.Join(dir, name), unix.X_OK) == nil }

func (w *Worktree) hasCommitHooks() bool {
	s := w.slot
	for key := range s.pool.config {
		if strings.HasPrefix(key, "hook.") && strings.HasSuffix(key, ".event") {
			return true
		}
	}
	dir := s.hooksDir()
	return w.SetupHooks() != "" || slices.ContainsFunc(commitHooks, func(name string) bool { return isHook(dir, name) })
}
