package worktree

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// drift is how a worktree's files differ from an index. It goes by their
// status, so it also holds what git overlooks: permissions, hard links, empty
// directories, nested .git directories.
type drift struct {
	changed []string // tracked, and touched since
	missing []string // tracked, and gone
	extra   []string // untracked; for a directory, not what is in it
	oddDirs []string // tracked directories with other permissions
}

// scanner compares files with an index.
type scanner struct {
	drift
	root    string
	index   *git.Index
	written int64 // when the index was
	perm    uint32
	suspect func(path string) bool // counts as changed, whatever its status
	linked  bool                   // saw a file with a second name, through which it may have changed
	err     error
}

// scan compares the worktree with the base index. It looks at every file,
// unless a watch can speak for some.
func (s *slot) scan() (drift, error) {
	if paths, ok := s.toLookAt(); ok {
		sc := s.scanner(s.base, s.Index)
		for _, path := range paths {
			sc.visitPath(path)
		}
		if !sc.linked {
			s.watch.add(sc.drift)
			return sc.drift, sc.err
		}
	}
	d, err := s.scanner(s.base, s.Index).all()
	if err == nil && s.watch != nil {
		s.watch.add(d)
		s.watch.since = time.Now()
	}
	return d, err
}

func (s *slot) scanner(index *git.Index, file stamp) *scanner {
	return &scanner{root: s.dir, index: index, written: file.Modified, perm: s.Perm, suspect: s.mayHideWrite}
}

func (sc *scanner) all() (drift, error) {
	sc.visitDir("")
	return sc.drift, sc.err
}

func (sc *scanner) visitPath(path string) {
	if entry, ok := sc.index.Find(path); ok {
		sc.visitEntry(unix.AT_FDCWD, filepath.Join(sc.root, path), entry)
	} else if from, to := sc.index.Under(path); from < to {
		sc.visitDir(path)
	} else if exists(filepath.Join(sc.root, path)) {
		sc.visitExtra(path)
	}
}

func (sc *scanner) visitExtra(path string) {
	var stat unix.Stat_t
	if unix.Lstat(filepath.Join(sc.root, path), &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Nlink > 1 {
		sc.linked = true
	}
	sc.extra = append(sc.extra, path)
}

func (sc *scanner) visitDir(path string) {
	dir := sc.openDir(path)
	if dir == nil {
		return
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	sc.fail(err)
	untracked, fd := newPathSet(names), int(dir.Fd())
	sc.index.Children(path, func(name string, i int, isDir bool) {
		delete(untracked, name)
		if isDir {
			sc.visitDir(join(path, name))
		} else {
			sc.visitEntry(fd, name, sc.index.Entry(i))
		}
	})
	for name := range untracked {
		if path != "" || name != ".git" {
			sc.visitExtra(join(path, name))
		}
	}
}

// openDir opens a tracked directory. If it is not one any more, openDir notes
// that and returns nil.
func (sc *scanner) openDir(path string) *os.File {
	full := filepath.Join(sc.root, path)
	wanted := func(i int) bool { return !sc.index.Entry(i).SkipWorktree }
	from, to := sc.index.Under(path)
	var stat unix.Stat_t
	err := unix.Lstat(full, &stat)
	sc.fail(ignoreMissing(err))
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		if err == nil {
			sc.visitExtra(path)
		}
		for i := from; i < to; i++ {
			if wanted(i) {
				sc.missing = append(sc.missing, sc.index.Path(i))
			}
		}
		return nil
	}
	for from < to && !wanted(from) {
		from++
	}
	if from == to && path != "" { // outside a sparse checkout
		sc.extra = append(sc.extra, path)
	} else if permissions(&stat) != sc.perm {
		sc.oddDirs = append(sc.oddDirs, path)
	}
	if stat.Mode&0o700 != 0o700 {
		sc.fail(unix.Chmod(full, sc.perm))
	}
	fd, err := unix.Open(full, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		sc.fail(&fs.PathError{Op: "open", Path: full, Err: err})
		return nil
	}
	return os.NewFile(uintptr(fd), full)
}

func (sc *scanner) visitEntry(dir int, name string, entry git.IndexEntry) {
	var stat unix.Stat_t
	switch err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); {
	case err == nil && (entry.SkipWorktree || !sc.matches(entry, &stat)):
		sc.changed = append(sc.changed, entry.Path)
		sc.linked = sc.linked || stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Nlink > 1
	case err != nil && !isMissing(err):
		sc.fail(&fs.PathError{Op: "lstat", Path: filepath.Join(sc.root, entry.Path), Err: err})
	case err != nil && !entry.SkipWorktree:
		sc.missing = append(sc.missing, entry.Path)
	}
}

// matches relies on the time of the last status change, which every write,
// chmod and link moves, and which no program can set back.
func (sc *scanner) matches(entry git.IndexEntry, stat *unix.Stat_t) bool {
	if stat.Ctim.Nano() >= sc.written {
		return false
	}
	if entry.Mode == filemode.Submodule {
		return !changedSince(filepath.Join(sc.root, entry.Path), sc.written)
	}
	return !sc.suspect(entry.Path) && entry.Stat == git.Stat{
		Changed: uint32(stat.Ctim.Sec), ChangedNanos: uint32(stat.Ctim.Nsec),
		Modified: uint32(stat.Mtim.Sec), ModifiedNanos: uint32(stat.Mtim.Nsec),
		Inode: uint32(stat.Ino), Size: uint32(stat.Size),
	}
}

// changedSince reports whether anything under dir was touched at or after a time.
func changedSince(dir string, since int64) bool {
	return nil != filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil && unix.Lstat(path, &stat) == nil && stat.Ctim.Nano() < since {
			return nil
		}
		return errors.New("changed")
	})
}

func permissions(stat *unix.Stat_t) uint32 {
	return uint32(stat.Mode) &^ unix.S_IFMT //nolint:unconvert // 16 bits on macOS
}

// fail keeps the first error.
func (sc *scanner) fail(err error) { sc.err = cmp.Or(sc.err, err) }

// tracked lists the tracked paths that drifted.
func (d drift) tracked() []string { return slices.Concat(d.changed, d.missing) }
