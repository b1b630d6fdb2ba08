package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// The backup of a worktree's kept paths is a directory beside it. Making it and
// going back to it copy only the files that differ, with their times, by which
// build tools tell what is out of date.

// backUp makes the backup hold the kept paths. Without one, checks only start
// cold, so it cannot fail.
func (s *slot) backUp(from origin, kept []string) {
	backup := s.dir + backupSuffix
	s.Backup = origin{}
	err := errors.Join(s.write(), os.MkdirAll(backup, 0o777))
	if err == nil {
		err = s.mirror(s.dir, backup, kept, []string{""})
	}
	if err != nil {
		_ = removeAll(backup) // the disk may be full
		return
	}
	s.Backup = from
}

// restoreBackup replaces the worktree's untracked paths with the backup's.
func (s *slot) restoreBackup(untracked []string) error {
	return s.mirror(s.dir+backupSuffix, s.dir, []string{""}, untracked)
}

// mirror copies the wanted paths from one of the worktree and its backup to the
// other, once it has removed what differs among the paths that are present there.
func (s *slot) mirror(from, to string, wanted, present []string) error {
	err := walkAll(to, present, func(path string, entry fs.DirEntry) error {
		if s.matchesBackup(path) {
			return nil
		}
		err := removeAll(filepath.Join(to, path))
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return err
	}
	var dirs []string
	err = walkAll(from, wanted, func(path string, entry fs.DirEntry) error {
		if _, tracked := s.base.Find(path); tracked || s.tracks(path) && !entry.IsDir() {
			return fmt.Errorf("%s is tracked", path)
		}
		if entry.IsDir() && !s.tracks(path) {
			dirs = append(dirs, path)
		}
		return copyIfMissing(filepath.Join(from, path), filepath.Join(to, path), entry)
	})
	if err != nil {
		return err
	}
	for _, dir := range slices.Backward(dirs) {
		if err := copyStatus(filepath.Join(from, dir), filepath.Join(to, dir)); err != nil {
			return err
		}
	}
	makeNewest(s.dir + backupSuffix)
	s.Mirrored = stampOf(s.dir + backupSuffix).Modified
	return nil
}

// matchesBackup reports whether path is a directory in both the worktree and its
// backup, or a file that is known to be the same. Like [scanner.matches], it
// relies on the time of the last status change.
func (s *slot) matchesBackup(path string) bool {
	var live, saved unix.Stat_t
	if unix.Lstat(filepath.Join(s.dir, path), &live) != nil || unix.Lstat(filepath.Join(s.dir+backupSuffix, path), &saved) != nil {
		return false
	}
	if live.Mode&unix.S_IFMT == unix.S_IFDIR {
		return saved.Mode&unix.S_IFMT == unix.S_IFDIR
	}
	return !s.pool.inMemory() && live.Ctim.Nano() < s.Mirrored && saved.Ctim.Nano() < s.Mirrored &&
		live.Mode == saved.Mode && live.Size == saved.Size && live.Mtim == saved.Mtim
}

// walkAll visits all that is at and below the paths of root, but not root itself.
// It follows no link.
func walkAll(root string, paths []string, visit func(path string, entry fs.DirEntry) error) error {
	for _, path := range paths {
		err := filepath.WalkDir(filepath.Join(root, path), func(full string, entry fs.DirEntry, err error) error {
			if err == nil && full != root {
				return visit(full[len(root)+1:], entry)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyIfMissing copies a file or a link, or makes a directory. A socket or a
// device has no content, and is left out.
func copyIfMissing(from, to string, entry fs.DirEntry) error {
	if exists(to) {
		return nil
	}
	info, err := entry.Info()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o777)); err != nil {
		return err
	}
	switch entry.Type() {
	case fs.ModeDir:
		return os.Mkdir(to, 0o700)
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		modified := unix.NsecToTimespec(info.ModTime().UnixNano())
		return errors.Join(os.Symlink(target, to), unix.UtimesNanoAt(unix.AT_FDCWD, to, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW))
	case 0:
		return errors.Join(copyFile(from, to, info), copyStatus(from, to))
	}
	return nil
}

// copyStatus copies the permissions and the time of modification.
func copyStatus(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	return errors.Join(os.Chmod(to, info.Mode()), os.Chtimes(to, time.Time{}, info.ModTime()))
}
