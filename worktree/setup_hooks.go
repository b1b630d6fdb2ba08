package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/git"
)

// setupDir, in a worktree's git directory, holds what stands in for the shared
// git directory during setup.
const setupDir = "orch-setup"

// InstallHooks calls setUp while git, in this worktree alone, has a configuration
// and a hooks directory of its own. So setUp can run husky or `pre-commit install`
// and change nothing of the user's. It gets that hooks directory.
//
// [Worktree.Commit] runs each hook that it installs, as it was installed, unless
// the user has one of that name. All else that it configures is dropped.
func (w *Worktree) InstallHooks(ctx context.Context, setUp func(hooksDir string) error) error {
	s := w.slot
	own, err := s.standInForSharedDir()
	if err != nil {
		return fmt.Errorf("give setup its own git settings: %w", err)
	}
	config := filepath.Join(own, "config")
	before := stampOf(config)
	if err := setContent(s.gitPath("commondir"), own+"\n"); err != nil {
		return err
	}
	if err := errors.Join(setUp(filepath.Join(own, "hooks")), s.writeSkeleton(s.gitDir)); err != nil {
		return err
	}
	if s.Saved { // no commit follows
		return nil
	}
	var changed git.Config
	if stampOf(config) != before {
		if changed, err = s.pool.repo.ConfigIn(ctx, config); err != nil {
			return err
		}
	}
	return w.keepSetupHooks(hooksIn(s.dir, cmp.Or(changed["core.hookspath"], s.pool.config["core.hookspath"], filepath.Join(own, "hooks"))))
}

// SetupHooks is the directory of the hooks that setup has installed, for the
// worker's own commits. It is "" if the user's checkout has them all.
func (w *Worktree) SetupHooks() string { return w.setupHooks.installed }

// setupHooks are the hooks that setup has installed.
type setupHooks struct {
	installed string  // where setup put them
	saved     hookSet // out of the worker's reach
}

func (w *Worktree) keepSetupHooks(dir string) error {
	s := w.slot
	usersLack := func(name string) bool { return isHook(dir, name) && !isHook(s.hooksDir(), name) }
	if !slices.ContainsFunc(commitHooks, usersLack) {
		return nil
	}
	place, inWorktree := fspath.Below(s.dir, fspath.Physical(dir))
	if !inWorktree || place == "" {
		place = ".git/hooks"
	}
	hooks := newHookSet(fspath.Physical(dir), place)
	saved := hookSet{dir: s.dir + hooksSuffix, place: hooks.place, inner: hooks.inner}
	w.setupHooks = setupHooks{installed: dir, saved: saved}
	return copier{slot: s, link: copier.copy}.copy(hooks.dir, saved.dir)
}

// standInForSharedDir lays out a git directory that has copies of the shared one's
// settings, no hooks, and links to all else. Scripts find the user's checkout as the
// parent of that directory, so its parent has links to the checkout's files.
func (s *slot) standInForSharedDir() (string, error) {
	shared := s.pool.repo.CommonDir
	own := filepath.Join(s.gitPath(setupDir), filepath.Base(shared))
	config, err := os.ReadFile(filepath.Join(shared, "config"))
	if err != nil {
		return "", err
	}
	// The copy alone would miss the files that it includes by a relative path.
	include := "[include]\n\tpath = " + git.QuoteValue(filepath.Join(shared, "config")) + "\n"
	err = errors.Join(
		os.MkdirAll(filepath.Join(own, "hooks"), 0o777),
		os.WriteFile(filepath.Join(own, "config"), append([]byte(include), config...), 0o600),
		os.MkdirAll(filepath.Join(own, "info"), 0o777),
		linkEntries(shared, own, "packed-refs", "shallow"))
	for _, name := range []string{"attributes", "exclude", "grafts"} {
		err = errors.Join(err, copier{slot: s, link: copier.copy}.copy(filepath.Join(shared, "info", name), filepath.Join(own, "info", name)))
	}
	if filepath.Base(shared) == ".git" {
		err = errors.Join(err, linkEntries(filepath.Dir(shared), filepath.Dir(own)))
	}
	return own, err
}

// linkEntries gives the directory to a link for each entry of from that it lacks,
// and for those named, which from may yet get. Git's lock files are left out.
func linkEntries(from, to string, names ...string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, name := range names {
		link := filepath.Join(to, name)
		gitLock := filepath.Ext(name) == ".lock" && exists(filepath.Join(from, "HEAD"))
		if !gitLock && !exists(link) {
			err = errors.Join(err, os.Symlink(filepath.Join(from, name), link))
		}
	}
	return err
}
