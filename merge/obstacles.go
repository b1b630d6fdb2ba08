package merge

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/scope"
)

// prepare locks a checkout and proves that the changes would overwrite nothing
// of the user's. Git's own check is not enough: it overwrites ignored files.
func (l landing) prepare(ctx context.Context, c *checkout, changes []change) error {
	if operation, err := c.git.Operation(ctx); err != nil {
		return err
	} else if operation != "" {
		return &ObstructedError{Dir: c.dir, Operation: operation}
	}
	if err := c.lockIndex(ctx); err != nil {
		return err
	}
	s := newObstacleSearch(c, changes)
	s.resumed = l.resumed
	index, err := c.readDraft(ctx, s.concerns)
	if err != nil {
		return err
	}
	c.current = !slices.ContainsFunc(changes, func(ch change) bool { return index[ch.path].version != ch.to })
	if c.current {
		return nil
	}
	for path, e := range index {
		if e.unmerged || e.version != s.changes[path].from {
			s.obstacles[path] = true
		}
	}
	for _, ch := range changes {
		if index[ch.path].version != ch.from {
			s.obstacles[ch.path] = true
		} else if err := s.look(ch, index[ch.path].skipWorktree); err != nil {
			return err
		}
	}
	if err := l.findEdits(ctx, s, index); err != nil {
		return err
	}
	for _, ch := range s.unexpected {
		if leftover, err := l.isLeftover(ctx, c, ch); err != nil {
			return err
		} else if leftover {
			c.leftovers = append(c.leftovers, ch)
		} else {
			s.obstacles[ch.path] = true
		}
	}
	if len(s.obstacles) > 0 {
		return &ObstructedError{Dir: c.dir, Paths: slices.Sorted(maps.Keys(s.obstacles))}
	}
	return nil
}

// obstacleSearch sorts what a checkout has at the paths that are about to change.
type obstacleSearch struct {
	checkout    *checkout
	resumed     bool
	changes     map[string]change
	directories map[string]bool   // above the changes
	deleted     map[string]string // by folded path

	tracked    []change // files whose content is yet to be compared
	unexpected []change // files that are not the old commit's
	obstacles  map[string]bool
}

func newObstacleSearch(c *checkout, changes []change) *obstacleSearch {
	s := &obstacleSearch{checkout: c, changes: map[string]change{}, directories: map[string]bool{}, deleted: map[string]string{}, obstacles: map[string]bool{}}
	for _, ch := range changes {
		s.changes[ch.path] = ch
		if !ch.to.exists() {
			s.deleted[scope.Fold(ch.path)] = ch.path
		}
		for dir := path.Dir(ch.path); dir != "." && !s.directories[dir]; dir = path.Dir(dir) {
			s.directories[dir] = true
		}
	}
	return s
}

// concerns reports whether name is a changed path, or lies above or below one.
func (s *obstacleSearch) concerns(name string) bool {
	if s.directories[name] {
		return true
	}
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if _, ok := s.changes[name[:end]]; ok {
			return true
		}
	}
	return false
}

func (s *obstacleSearch) look(ch change, skipWorktree bool) error {
	name, info, err := s.firstNonDirectory(ch.path)
	_, replaced := s.changes[name]
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if ch.from.isBlob() && !skipWorktree && ch.to.exists() && !s.resumed {
			s.obstacles[ch.path] = true // the user has deleted it
		}
	case err != nil:
		return err
	case name != ch.path:
		if !replaced {
			s.obstacles[name] = true
		}
	case info.IsDir() && ch.from.isBlob() && !s.resumed:
		s.obstacles[ch.path] = true
	case info.IsDir() && ch.from.isBlob():
		s.checkout.madeDirs = append(s.checkout.madeDirs, ch.path)
		return s.lookInside(ch.path)
	case info.IsDir() && ch.to.isBlob():
		return s.lookInside(ch.path)
	case info.IsDir():
	case ch.from.exists():
		s.tracked = append(s.tracked, ch)
	case !s.isOldSpelling(ch.path, info):
		s.unexpected = append(s.unexpected, ch)
	}
	return nil
}

// firstNonDirectory walks down to name, and stops early at a file or a link.
func (s *obstacleSearch) firstNonDirectory(name string) (reached string, info fs.FileInfo, err error) {
	for part := range strings.SplitSeq(name, "/") {
		reached = path.Join(reached, part)
		info, err = os.Lstat(filepath.Join(s.checkout.dir, reached))
		if info == nil || !info.IsDir() {
			break
		}
	}
	return reached, info, err
}

// lookInside finds the user's files in a directory that has to make way.
func (s *obstacleSearch) lookInside(dir string) error {
	return filepath.WalkDir(filepath.Join(s.checkout.dir, dir), func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && entry.Name() != ".git" {
			return nil
		}
		name, err := filepath.Rel(s.checkout.dir, file)
		if _, known := s.changes[name]; !known {
			s.obstacles[name] = true
		}
		if err == nil && entry.IsDir() {
			return filepath.SkipDir
		}
		return err
	})
}

// isOldSpelling recognises, where the file system ignores case, a file that the
// landing renames only by case.
func (s *obstacleSearch) isOldSpelling(name string, info fs.FileInfo) bool {
	old, ok := s.deleted[scope.Fold(name)]
	oldInfo, err := os.Lstat(filepath.Join(s.checkout.dir, old))
	return ok && err == nil && os.SameFile(info, oldInfo)
}

// findEdits has git enter the tracked files into the draft, through the
// repository's filters, and sees which entries that changes.
func (l landing) findEdits(ctx context.Context, s *obstacleSearch, index map[string]indexEntry) error {
	if len(s.tracked) == 0 {
		return nil
	}
	c := s.checkout
	var paths []string
	var unhide []git.Entry
	for _, ch := range s.tracked {
		paths = append(paths, ch.path)
		if e := index[ch.path]; e.skipWorktree || e.assumeUnchanged {
			unhide = append(unhide, e.at(e.path))
			if ch.to.exists() {
				c.hidden = append(c.hidden, e)
			}
		}
	}
	if err := c.git.SetEntries(ctx, unhide); err != nil {
		return err
	}
	if err := c.git.UpdateIndex(ctx, git.IDOnly, paths); err != nil {
		return err
	}
	onDisk, err := c.readDraft(ctx, s.concerns)
	for _, ch := range s.tracked {
		if onDisk[ch.path].version != ch.from {
			s.unexpected = append(s.unexpected, ch)
		}
	}
	return err
}

// isLeftover reports whether an interrupted landing wrote the file, wholly or
// in part. Such a file holds nothing that the new commit lacks.
func (l landing) isLeftover(ctx context.Context, c *checkout, ch change) (bool, error) {
	if !l.resumed || !ch.to.isBlob() {
		return false, nil
	}
	blob, err := l.repo.readObject(ctx, ch.to.id(), "blob")
	if err != nil {
		return false, err
	}
	file := filepath.Join(c.dir, ch.path)
	if target, err := os.Readlink(file); err == nil {
		return ch.to.mode == filemode.Symlink && target == blob.Data, nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	if strings.HasPrefix(blob.Data, string(content)) {
		return true, nil
	}
	filtered, err := c.git.Smudged(ctx, ch.to.at(ch.path))
	return err == nil && strings.HasPrefix(string(filtered), string(content)), err
}
