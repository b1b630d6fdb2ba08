package worktree

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/orch/orch/internal/git"
)

// The pool's own indexes lie beside the worker's, in the worktree's git directory.
const (
	// baseIndex is the index as it was checked out. Git replaces an index
	// rather than writes to it, so a hard link keeps it from the worker for free.
	baseIndex = "orch-base-index"
	// nextIndex is about to become the worktree's.
	nextIndex = "orch-next-index"
	// partIndex has the few entries that git is working on.
	partIndex = "orch-part-index"
)

func (s *slot) readIndex(name string) (*git.Index, error) {
	file, err := os.Open(s.gitPath(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data strings.Builder
	data.Grow(int(stampOf(file.Name()).Size))
	if _, err := io.Copy(&data, file); err != nil {
		return nil, err
	}
	return git.ParseIndex(data.String(), s.pool.idSize())
}

// writeIndex makes a new file, since the old one may be a link to the base index.
func (s *slot) writeIndex(name string, index *git.Index) error {
	if err := removeAll(s.gitPath(name)); err != nil {
		return err
	}
	file, err := os.OpenFile(s.gitPath(name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	_, err = index.WriteTo(file)
	return errors.Join(err, file.Close())
}

// edit returns index as change leaves it, which may concern only the given paths.
func (s *slot) edit(index *git.Index, paths []string, change func(*git.Repo) error) (*git.Index, error) {
	if len(paths) == 0 {
		return index, nil
	}
	part, file := index.Part(paths), s.gitPath(partIndex)
	defer os.Remove(file)
	if err := s.writeIndex(partIndex, part); err != nil {
		return nil, err
	}
	// Git compares the content of files that are newer than the index.
	if err := os.Chtimes(file, time.Time{}, time.Unix(1, 0)); err != nil {
		return nil, err
	}
	if err := change(s.git().WithIndex(file)); err != nil {
		return nil, err
	}
	edited, err := s.readIndex(partIndex)
	if err != nil {
		return nil, err
	}
	return index.Replace(part, edited), nil
}

// promoteNext makes the next index the worktree's.
func (s *slot) promoteNext() error {
	// Renaming over a file would make ext4 write the new one to disk first.
	if err := removeAll(s.gitPath("index")); err != nil {
		return err
	}
	return os.Rename(s.gitPath(nextIndex), s.gitPath("index"))
}

// loadBase reads the base index that another process left.
func (s *slot) loadBase() (err error) {
	if s.base != nil {
		return nil
	}
	if stampOf(s.gitPath(baseIndex)) != s.Index {
		return errors.New("the worktree's index is gone")
	}
	s.base, err = s.readIndex(baseIndex)
	return err
}

// makeNewest makes a file newer than all that was written before now. Files as new
// as the index count as changed, since they could change unseen within one
// tick of the clock.
func makeNewest(path string) {
	_ = unix.Utimes(path, nil)
	now := stampOf(path).Modified
	for range 10 {
		if unix.Utimes(path, nil) != nil || stampOf(path).Modified > now {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// placeBase puts the base index at name.
func (s *slot) placeBase(name string) error {
	if base := s.gitPath(baseIndex); stampOf(base) != s.Index {
		if err := s.writeBase(baseIndex); err != nil {
			return err
		}
		s.Index = stampOf(base)
	}
	if stampOf(s.gitPath(name)) == s.Index {
		return nil
	}
	return s.link(baseIndex, name)
}

// link gives the base index, which is at from, another name.
func (s *slot) link(from, to string) error {
	if err := removeAll(s.gitPath(to)); err != nil {
		return err
	}
	if os.Link(s.gitPath(from), s.gitPath(to)) != nil {
		return s.writeBase(to) // the file system has no hard links
	}
	return nil
}

func (s *slot) writeBase(name string) error {
	if err := s.writeIndex(name, s.base); err != nil {
		return err
	}
	return os.Chtimes(s.gitPath(name), time.Time{}, time.Unix(0, s.Index.Modified))
}

// applyChanges returns index with the new side of each change.
func (s *slot) applyChanges(ctx context.Context, index *git.Index, changes []git.Change) (*git.Index, error) {
	var paths []string
	var entries []git.Entry
	for _, c := range changes {
		paths, entries = append(paths, c.New.Path), append(entries, c.New)
	}
	return s.edit(index, paths, func(part *git.Repo) error { return part.SetEntries(ctx, entries) })
}

func (s *slot) diffTrees(ctx context.Context, from, to string) ([]git.Change, error) {
	// Without an index to read, a diff costs what the difference does.
	return s.git().WithIndex(s.gitPath("no-index")).Diff(ctx, from, to)
}
