package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git/refname"
)

// The pool lays out a worktree's git directory itself, as gitrepository-layout(5)
// describes. `git worktree add` builds it in place, where a kill or a reader at
// the wrong moment breaks git for the whole repository, and it passes on the
// user's sparse checkout.

func (s *slot) gitPath(name string) string { return filepath.Join(s.gitDir, name) }

// partialGitDir is where the git directory is made and removed, out of git's sight.
func (s *slot) partialGitDir() string {
	return filepath.Join(s.pool.repo.CommonDir, "orch-"+s.id+partialSuffix)
}

func (s *slot) createGitDir() error {
	partial := s.partialGitDir()
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.gitDir), 0o777), os.MkdirAll(partial, 0o777)); err != nil {
		return err
	}
	if err := s.writeSkeleton(partial); err != nil {
		return err
	}
	if err := os.Rename(partial, s.gitDir); err != nil {
		return err
	}
	return s.linkKeys()
}

// registered reports whether git has the worktree on its list, at its place in
// the pool.
func (s *slot) registered() bool {
	return hasContent(s.gitPath("gitdir"), filepath.Join(s.dir, ".git")+"\n")
}

// moved reports whether a person took the worktree with `git worktree move`.
func (s *slot) moved() bool {
	link, err := os.ReadFile(s.gitPath("gitdir"))
	return err == nil && !s.registered() && hasContent(strings.TrimSpace(string(link)), s.gitLink())
}

func (s *slot) removeGitDir() error {
	if s.moved() {
		return nil
	}
	if err := removeAll(s.partialGitDir()); err != nil {
		return err
	}
	if err := ignoreMissing(os.Rename(s.gitDir, s.partialGitDir())); err != nil {
		return removeAll(s.gitDir) // a full disk has no room for another name
	}
	return removeAll(s.partialGitDir())
}

// writeSkeleton writes the files without which dir is no git directory. A HEAD
// that git can read stays.
func (s *slot) writeSkeleton(dir string) error {
	err := errors.Join(
		setContent(filepath.Join(dir, "commondir"), "../..\n"),
		setContent(filepath.Join(dir, "gitdir"), filepath.Join(s.dir, ".git")+"\n"))
	head := filepath.Join(dir, "HEAD")
	if s.pool.reftable() {
		return errors.Join(err, setContent(head, "ref: refs/heads/.invalid\n"),
			os.MkdirAll(filepath.Join(dir, "reftable"), 0o777),
			os.MkdirAll(filepath.Join(dir, "refs"), 0o777),
			setContent(filepath.Join(dir, "refs", "heads"), "this repository uses the reftable format\n"))
	}
	if data, _ := os.ReadFile(head); !strings.HasPrefix(string(data), "ref: refs/") && !s.pool.isID(strings.TrimSpace(string(data))) {
		err = errors.Join(err, setContent(head, s.Commit+"\n"))
	}
	return err
}

func (p *Pool) isID(text string) bool {
	return len(text) == 2*p.idSize() && strings.Trim(text, "0123456789abcdef") == ""
}

// repairGitDir undoes what would break or mislead the pool's own commands, and
// keeps what tells of the worker's commits.
func (s *slot) repairGitDir() error {
	if !exists(s.gitDir) {
		return s.createGitDir()
	}
	if s.moved() {
		return errors.New("the worktree was moved")
	}
	return errors.Join(s.writeSkeleton(s.gitDir), s.linkKeys(),
		removeUnder(s.gitDir, "config.worktree", "index.lock", "HEAD.lock", "reftable/tables.list.lock", nextIndex, nextIndex+".lock", partIndex+".lock"))
}

// gitDirExtras lists what a fresh worktree's git directory does not have:
// unfinished merges, reflogs, locks, settings and the like. It leaves out those named.
func (s *slot) gitDirExtras(except ...string) ([]string, error) {
	entries, err := os.ReadDir(s.gitDir)
	var extras []string
	for _, entry := range entries {
		if !slices.Contains(append([]string{"HEAD", "commondir", "gitdir", "index", baseIndex, cryptName}, except...), entry.Name()) {
			extras = append(extras, entry.Name())
		}
	}
	return extras, err
}

// resetGitDir removes the extras, less those named, and points HEAD at a
// branch, or else at a commit.
func (s *slot) resetGitDir(ctx context.Context, branch, commit string, except ...string) error {
	extras, err := s.gitDirExtras(except...)
	if err := errors.Join(err, removeUnder(s.gitDir, extras...)); err != nil {
		return err
	}
	if s.pool.reftable() {
		if err := s.writeSkeleton(s.gitDir); err != nil {
			return err
		}
	}
	return s.setHead(ctx, branch, commit)
}

func headContent(branch, commit string) string {
	if branch != "" {
		return "ref: " + refname.Branch(branch) + "\n"
	}
	return commit + "\n"
}

func (s *slot) setHead(ctx context.Context, branch, commit string) error {
	if !s.pool.reftable() {
		return setContent(s.gitPath("HEAD"), headContent(branch, commit))
	}
	return s.git().WithConfig("core.logAllRefUpdates=false").SetHead(ctx, branch, commit)
}
