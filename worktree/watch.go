package worktree

import (
	"maps"
	"slices"
	"time"

	"github.com/orch/orch/internal/git"
)

// watchPolicy says when a watch stands in for a full scan.
type watchPolicy struct {
	// minFiles is the size below which a scan costs less than a watch.
	minFiles int
	// maxAge is how long a watch is believed after a handover or a full scan.
	// Next to slower work a scan costs nothing worth saving, and it sees the
	// one thing that a watch cannot: a write through a hard link that was made
	// outside the worktree.
	maxAge time.Duration
}

var defaultWatchPolicy = watchPolicy{minFiles: 500, maxAge: 5 * time.Second}

// watch knows which paths of a worktree were touched since it was handed over.
type watch struct {
	events     *events
	since      time.Time
	paths      pathSet
	submodules []string // not watched, so always looked at
	dirsMoved  bool     // the watched directories may no longer be the tracked ones
}

// touched returns the outermost paths that may differ from the base index, or
// false if any might.
func (s *slot) touched() ([]string, bool) {
	w := s.watch
	if w == nil || time.Since(w.since) > s.pool.watches.maxAge {
		return nil, false
	}
	if !w.collect() || w.paths[""] {
		s.stopWatching()
		return nil, false
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.paths)), func(path string) bool {
		return path == ".git" || w.paths.holdsParentOf(path)
	}), true
}

// collect reports false if events were lost.
func (w *watch) collect() bool {
	return w.events.read(func(path string, isDir bool) {
		w.paths[path] = true
		w.dirsMoved = w.dirsMoved || isDir
	})
}

// renew makes the watch believable again after a full scan.
func (w *watch) renew(d drift) {
	maps.Copy(w.paths, newPathSet(slices.Concat(d.changed, d.missing, d.extra, d.oddDirs)))
	w.since = time.Now()
}

// startWatching is called when the worktree matches the base index but for the
// kept paths. Without a watch everything still works, so it cannot fail.
func (s *slot) startWatching(kept []string, treeChanged bool) {
	if s.watch != nil && !s.watch.collect() {
		s.stopWatching()
	}
	if s.base.Len() < s.pool.watches.minFiles {
		s.stopWatching()
		return
	}
	if s.watch == nil {
		events := newEvents(s.dir)
		if events == nil {
			return
		}
		s.watch = &watch{events: events, dirsMoved: true}
	}
	w := s.watch
	if w.dirsMoved || treeChanged {
		if w.submodules = nil; !w.cover(s.base, "") {
			s.stopWatching()
			return
		}
	}
	w.since, w.paths, w.dirsMoved = time.Now(), newPathSet(slices.Concat(kept, w.submodules)), false
}

// cover watches dir and the tracked directories below it.
func (w *watch) cover(index *git.Index, dir string) bool {
	if err := w.events.add(dir); err != nil {
		return isMissing(err) // outside a sparse checkout; its parent sees it appear
	}
	ok := true
	index.Children(dir, func(name string, i int, isDir bool) {
		if isDir {
			ok = ok && w.cover(index, join(dir, name))
		} else if index.Mode(i) == git.ModeGitlink {
			w.submodules = append(w.submodules, index.Path(i))
		}
	})
	return ok
}

func (s *slot) stopWatching() {
	if s.watch != nil {
		go s.watch.events.close() // the kernel takes its time
		s.watch = nil
	}
}
