package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// ListCopies returns the files of repo's checkout that a pool with the given
// [Options.Copy] puts in each worktree: the untracked ones that the patterns name,
// and the ignored ones that .worktreeinclude names.
func ListCopies(ctx context.Context, repo *git.Repo, patterns []string) ([]string, error) {
	if repo.Top == "" {
		return nil, nil
	}
	named, err := listUntracked(ctx, repo, patterns, "")
	if err != nil {
		return nil, err
	}
	included, err := listIncluded(ctx, repo)
	return slices.Sorted(maps.Keys(newPathSet(slices.Concat(named, included)))), err
}

// listCopies adds to [ListCopies] the files that git ignores among hooks that the
// checkout holds, such as husky's, without which those fail on a worker's own commit.
func (p *Pool) listCopies(ctx context.Context) ([]string, error) {
	copies, err := ListCopies(ctx, p.repo, p.opts.Copy)
	if err != nil {
		return nil, err
	}
	dir := p.config["core.hookspath"]
	if p.repo.Top == "" || !filepath.IsLocal(dir) || filepath.Clean(dir) == "." || !isDir(filepath.Join(p.repo.Top, dir)) {
		return copies, nil
	}
	under := []string{":(literal)" + dir}
	untracked, err := p.repo.List(ctx, git.Listing{Untracked: true, Under: under})
	if err != nil {
		return nil, err
	}
	toAdd, err := unignored(ctx, p.repo, under)
	return text.Distinct(copies, slices.DeleteFunc(untracked, newPathSet(toAdd).covers)), err
}

// listIncluded leaves out the files that git does not ignore: the user has yet
// to add those, and a check must not pass on them.
func listIncluded(ctx context.Context, repo *git.Repo) ([]string, error) {
	include := filepath.Join(repo.Top, ".worktreeinclude")
	if !exists(include) {
		return nil, nil
	}
	included, err := listUntracked(ctx, repo, nil, include)
	if err != nil {
		return nil, err
	}
	toAdd, err := unignored(ctx, repo, nil)
	return slices.DeleteFunc(included, newPathSet(toAdd).covers), err
}

func listUntracked(ctx context.Context, repo *git.Repo, patterns []string, patternFile string) ([]string, error) {
	if len(patterns) == 0 && patternFile == "" {
		return nil, nil
	}
	paths, err := repo.List(ctx, git.Listing{Untracked: true, Matching: patterns, MatchingFrom: patternFile})
	// A trailing slash marks another repository, such as one of the pool's worktrees.
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/") }), err
}

// copyIn copies the user's files, and marks them and the kept ones as prepared.
func (w *Worktree) copyIn(ctx context.Context, kept []string) error {
	s := w.slot
	paths, err := s.pool.copies()
	if err != nil {
		return err
	}
	var present []string
	if len(kept) > 0 {
		if present, err = unignored(ctx, s.git(), kept); err != nil {
			return err
		}
	}
	w.kept, w.prepared = newPathSet(present), prepared{Untracked: pathSet{}, Copies: map[string]string{}}
	c := copier{slot: s, link: copier.copyLink, copied: withParents(paths)}
	for _, path := range paths {
		if s.inTheWay(path) {
			continue
		}
		if err := c.copy(filepath.Join(s.pool.repo.Top, path), filepath.Join(s.dir, path)); err != nil {
			return err
		}
		present, w.prepared.Copies[path] = append(present, path), ""
	}
	return errors.Join(w.noteEditable(ctx, s.git(), present, present), w.addPrepared(present))
}

// inTheWay reports whether a copy at path would replace something tracked, or
// be written through a symbolic link.
func (s *slot) inTheWay(path string) bool {
	if s.tracks(path) {
		return true
	}
	for dir := range parents(path) {
		if info, err := os.Lstat(filepath.Join(s.dir, dir)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// copier copies the user's files into a worktree, so that no write to a copy
// reaches the original.
type copier struct {
	slot   *slot
	copied pathSet // what the worktree gets from the checkout, with its directories
	link   func(c copier, target, to string) error
	above  []string // the directories that are being copied
}

// copy copies a file, a link or a directory.
func (c copier) copy(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return ignoreMissing(err)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), removeAll(to)); err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular():
		return copyFile(from, to, info)
	case info.Mode().Type() == fs.ModeSymlink:
		return c.link(c, resolve(from), to)
	case info.IsDir():
		return c.copyDir(from, to)
	}
	return os.Symlink(from, to) // a socket or a device has no content
}

func (c copier) copyDir(from, to string) error {
	if fspath.Holds(from, to) || slices.Contains(c.above, from) {
		return fmt.Errorf("a link leads to %s, whose copy would hold itself: leave that link out of worktrees.copy and .worktreeinclude", text.Path(from))
	}
	entries, err := os.ReadDir(from)
	if err := errors.Join(err, os.Mkdir(to, 0o777)); err != nil {
		return err
	}
	c.above = append(c.above, from)
	for _, entry := range entries {
		if err := c.copy(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// copyLink makes a link to the worktree's own version of the target, if it has
// one, and otherwise copies the target.
func (c copier) copyLink(target, to string) error {
	pool := c.slot.pool
	relative, isCode, err := pool.userCode(target)
	if err != nil {
		return err
	}
	_, inCheckout := pool.inCheckout(target)
	switch {
	case isCode, inCheckout && (c.copied[relative] || !exists(target)):
		own, err := filepath.Rel(filepath.Dir(to), filepath.Join(c.slot.dir, relative))
		if err != nil {
			return err
		}
		return os.Symlink(own, to)
	case !inCheckout && isInstalledProgram(target):
		return os.Symlink(target, to)
	}
	if _, err := os.Stat(target); err != nil {
		return nil //nolint:nilerr // the link leads nowhere, or in a circle
	}
	return c.copy(target, to)
}

// resolve returns where a link leads, whether or not anything is there.
func resolve(link string) string {
	target, _ := os.Readlink(link)
	if !filepath.IsAbs(target) {
		target = fspath.Physical(filepath.Dir(link)) + "/" + target
	}
	return fspath.Physical(target)
}

// isInstalledProgram reports whether path is a program, such as the Python of a
// virtual environment, which finds its libraries by where it is.
func isInstalledProgram(path string) bool {
	return filepath.Base(filepath.Dir(path)) == "bin" && isFile(path) && unix.Access(path, unix.X_OK) == nil
}

func copyFile(from, to string, info fs.FileInfo) error {
	if cloneFile(from, to) {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
