package worktree

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// copyHooks puts a copy of the user's hooks into the worktree, beside the place
// that they have in the checkout. A hook that finds the project from its own path
// then finds the worktree, and is still not one that the worker could edit.
//
// It returns the copy's core.hooksPath, and the directory to remove afterwards,
// both relative. They are empty if the hooks are not in the checkout.
func (s *slot) copyHooks() (hooksPath, copyDir string, err error) {
	from := physical(s.hooksDir())
	dir, _ := s.pool.inCheckout(from)
	if dir == "" || !exists(from) {
		return "", "", nil
	}
	inner := ""
	if path.Base(dir) == "_" && path.Dir(dir) != "." { // husky's stubs run the scripts in their parent
		from, dir, inner = filepath.Dir(from), path.Dir(dir), "_"
	}
	name := ".orch-hooks-" + s.id
	copyDir = path.Join(path.Dir(dir), name)
	to := copyDir
	if s.inTheWay(copyDir) { // as .git is, being a file here
		_, rest, _ := strings.Cut(dir, "/")
		copyDir, to = name, path.Join(name, rest)
	}
	if err := removeAll(filepath.Join(s.dir, copyDir)); err != nil {
		return "", "", err
	}
	if err := (copier{slot: s, link: s.copyHookLink}).copy(from, filepath.Join(s.dir, to)); err != nil {
		return "", "", err
	}
	return path.Join(to, inner), copyDir, setContent(filepath.Join(s.dir, copyDir, ".gitignore"), "*\n")
}

// copyHookLink copies a hook that is a link. One to a tracked script leads to
// the worktree's version, unless that differs from the user's.
func (s *slot) copyHookLink(c copier, target, to string) error {
	relative, isCode, err := s.pool.userCode(target)
	switch {
	case err != nil:
		return err
	case !isCode:
		return os.Symlink(target, to)
	case isFile(target) && digestOf(s.dir, relative) == digestOf(filepath.Dir(target), filepath.Base(target)):
		return os.Symlink(filepath.Join(s.dir, relative), to)
	}
	return c.copy(target, to)
}
