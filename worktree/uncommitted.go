package worktree

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
)

// Uncommitted lists the files that the worker made and that no task commit
// holds: after Commit, those that git ignores. It leaves out tools' caches and
// the paths that the pool keeps. The files in scope come first.
func (w *Worktree) Uncommitted(ctx context.Context) ([]string, error) {
	s := w.slot
	if !s.owned() {
		return nil, nil
	}
	d, err := s.scan()
	if err != nil {
		return nil, err
	}
	kept, err := s.listKept(ctx, d.extra)
	if err != nil {
		return nil, err
	}
	index := cmp.Or(w.committed, s.base)
	var within, outside []string
	for _, root := range s.unkept(d.extra, kept) {
		s.walk(root, func(path string, entry fs.DirEntry) (descend bool) {
			switch _, committed := index.Find(path); {
			case committed, w.prepared.Untracked.covers(path):
			case entry.IsDir():
				return !isCache(filepath.Join(s.dir, path))
			case w.inScope != nil && w.inScope(path):
				within = append(within, path)
			default:
				outside = append(outside, path)
			}
			return false
		})
	}
	slices.Sort(within)
	slices.Sort(outside)
	return append(within, outside...), nil
}

// isCache reports whether a directory is one that a tool fills, by its name or
// by the tag of https://bford.info/cachedir/.
func isCache(dir string) bool {
	return slices.Contains([]string{"__pycache__", "node_modules"}, filepath.Base(dir)) || exists(filepath.Join(dir, "CACHEDIR.TAG"))
}

// walk visits what can be read at and below a path of the worktree. It follows no link.
func (s *slot) walk(root string, visit func(path string, entry fs.DirEntry) (descend bool)) {
	_ = filepath.WalkDir(filepath.Join(s.dir, root), func(full string, entry fs.DirEntry, err error) error {
		if err == nil && !visit(full[len(s.dir)+1:], entry) && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}
