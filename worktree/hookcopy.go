package worktree

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/proc"
)

// hookSet is a directory that holds hooks and what they need.
type hookSet struct {
	dir   string
	place string // that dir has in a checkout
	inner string // the directory in it that git is pointed at, if not dir itself
}

func newHookSet(hooksDir, place string) hookSet {
	if path.Base(place) == "_" && path.Dir(place) != "." { // husky's stubs run the scripts in their parent
		return hookSet{dir: filepath.Dir(hooksDir), place: path.Dir(place), inner: "_"}
	}
	return hookSet{dir: hooksDir, place: place}
}

// copyHooks puts copies of the user's hooks and of setup's into the worktree. It
// returns their core.hooksPath, and the directories to remove afterwards, all relative.
// There are none if setup installed no hooks and the user's are not in the checkout.
func (w *Worktree) copyHooks() (hooksPath string, copies []string, err error) {
	s := w.slot
	users := fspath.Physical(s.hooksDir())
	if place, _ := s.pool.inCheckout(users); place != "" && exists(users) {
		var copyDir string
		if hooksPath, copyDir, err = s.copyHookSet(newHookSet(users, place), ".orch-hooks-"+s.id); err != nil {
			return "", nil, err
		}
		users, copies = filepath.Join(s.dir, hooksPath), []string{copyDir}
	}
	if w.SetupHooks() == "" {
		return hooksPath, copies, nil
	}
	hooksPath, copyDir, err := s.copyHookSet(w.setupHooks.saved, ".orch-setup-hooks-"+s.id)
	if err != nil {
		return "", copies, err
	}
	return hooksPath, append(copies, copyDir), forwardHooks(filepath.Join(s.dir, hooksPath), users)
}

// forwardHooks gives dir a hook that runs each of those in to.
func forwardHooks(dir, to string) (err error) {
	entries, _ := os.ReadDir(to) // many repositories have none
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !strings.Contains(name, ".") && isHook(to, name) {
			script := "#!/bin/sh\nexec " + proc.Quote(filepath.Join(to, name)) + " \"$@\"\n"
			err = errors.Join(err, removeUnder(dir, name), os.WriteFile(filepath.Join(dir, name), []byte(script), 0o777))
		}
	}
	return err
}

// copyHookSet puts a copy of hooks into the worktree, beside the place that they
// have in a checkout. A hook that finds the project from its own path then finds
// the worktree, and is still not one that the worker could edit.
func (s *slot) copyHookSet(hooks hookSet, name string) (hooksPath, copyDir string, err error) {
	copyDir = path.Join(path.Dir(hooks.place), name)
	to := copyDir
	if s.inTheWay(copyDir) { // as .git is, being a file here
		_, rest, _ := strings.Cut(hooks.place, "/")
		copyDir, to = name, path.Join(name, rest)
	}
	if err := removeAll(filepath.Join(s.dir, copyDir)); err != nil {
		return "", "", err
	}
	if err := (copier{slot: s, link: s.copyHookLink}).copy(hooks.dir, filepath.Join(s.dir, to)); err != nil {
		return "", "", err
	}
	return path.Join(to, hooks.inner), copyDir, setContent(filepath.Join(s.dir, copyDir, ".gitignore"), "*\n")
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
