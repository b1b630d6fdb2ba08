package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// listCopies finds the untracked files of the user's checkout that Copy and
// .worktreeinclude name.
func (p *Pool) listCopies(ctx context.Context) ([]string, error) {
	var patterns []string
	for _, pattern := range p.opts.Copy {
		patterns = append(patterns, "--exclude="+pattern)
	}
	if include := filepath.Join(p.repo.Top, ".worktreeinclude"); exists(include) {
		patterns = append(patterns, "--exclude-from="+include)
	}
	if p.repo.Top == "" || len(patterns) == 0 {
		return nil, nil
	}
	return p.repo.Git(append([]string{"ls-files", "-z", "--others", "--ignored"}, patterns...)...).Fields(ctx)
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
		if present, err = s.git(withPaths([]string{"ls-files", "-z", "--others", "--exclude-standard"}, kept)...).Fields(ctx); err != nil {
			return err
		}
	}
	w.kept, w.prepared.Copies = newPathSet(present), map[string]string{}
	for _, path := range paths {
		// A trailing slash marks another repository, such as one of the pool's worktrees.
		if strings.HasSuffix(path, "/") || s.inTheWay(path) {
			continue
		}
		if err := copyFile(filepath.Join(s.pool.repo.Top, path), filepath.Join(s.dir, path)); err != nil {
			return err
		}
		present, w.prepared.Copies[path] = append(present, path), ""
	}
	return errors.Join(w.noteEditable(ctx, s.git, present, present), w.addPrepared(present))
}

// inTheWay reports whether a copy at path would replace something tracked, or
// be written through a symbolic link.
func (s *slot) inTheWay(path string) bool {
	_, tracked := s.base.Find(path)
	if from, to := s.base.Under(path); tracked || from < to {
		return true
	}
	for dir := range parents(path) {
		if info, err := os.Lstat(filepath.Join(s.dir, dir)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

func copyFile(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return ignoreMissing(err)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), removeAll(to)); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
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
