package worktree

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// stamp tells one version of a file from another.
type stamp struct {
	Inode    uint64
	Size     int64
	Modified int64
}

// stampOf returns the zero stamp for a file that cannot be seen.
func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano()}
}

// exists says yes in doubt, as for a path that may not be looked at: it may hold work.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !isMissing(err)
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func ignoreMissing(err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}

// hasContent reports whether path is a regular file that holds just that.
func hasContent(path, content string) bool {
	if info, _ := os.Lstat(path); info == nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && string(data) == content
}

// setContent makes path a regular file with that content, in one step if it
// was one before.
func setContent(path, content string) error {
	if hasContent(path, content) {
		return nil
	}
	if isDir(path) {
		if err := removeAll(path); err != nil {
			return err
		}
	}
	temp := path + tempSuffix
	if err := errors.Join(removeAll(temp), os.WriteFile(temp, []byte(content), 0o666)); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// removeAll also gets through directories that were made read-only, as Go's
// module cache is. It never follows a symbolic link.
func removeAll(path string) error {
	if ignoreMissing(os.RemoveAll(path)) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(dir, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// removeUnder is removeAll for each of the paths under root.
func removeUnder(root string, paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, removeAll(filepath.Join(root, path)))
	}
	return err
}

// lstatIn is Lstat as git sees it: nothing lies beyond a symbolic link. It
// returns nil for a path that is missing.
func lstatIn(root, path string) (fs.FileInfo, error) {
	for dir := range parents(path) {
		if info, err := os.Lstat(filepath.Join(root, dir)); info == nil || !info.IsDir() {
			return nil, ignoreMissing(err)
		}
	}
	info, err := os.Lstat(filepath.Join(root, path))
	return info, ignoreMissing(err)
}

// parents yields the directories above a relative path, outermost first.
func parents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}

// pathSet holds relative paths.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	set := make(pathSet, len(paths))
	for _, path := range paths {
		set[strings.TrimSuffix(path, "/")] = true
	}
	return set
}

// withParents returns the set of paths and the directories above them.
func withParents(paths []string) pathSet {
	set := newPathSet(paths)
	for _, path := range paths {
		for dir := range parents(path) {
			set[dir] = true
		}
	}
	return set
}

// holdsParentOf reports whether a directory above path is in the set.
func (s pathSet) holdsParentOf(path string) bool {
	for dir := range parents(path) {
		if s[dir] {
			return true
		}
	}
	return false
}

// covers reports whether path, or a directory above it, is in the set.
func (s pathSet) covers(path string) bool { return s[path] || s.holdsParentOf(path) }

func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// diskUsage is how many bytes the files under path take.
func diskUsage(path string) (bytes int64) {
	const blockSize = 512
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Sys().(*syscall.Stat_t).Blocks * blockSize
			}
		}
		return nil
	})
	return bytes
}
