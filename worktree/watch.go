package worktree

import (
	"maps"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// watchPolicy says when a watch stands in for a full scan.
type watchPolicy struct {
	// minFiles is the size below which a scan costs less than a watch.
	minFiles int
	// maxAge is how long a watch is believed after a handover or a full scan.
	// Next to slower work a scan costs nothing worth saving.
	maxAge time.Duration
}

var defaultWatchPolicy = watchPolicy{minFiles: 500, maxAge: 5 * time.Second}

// watch knows which paths of a worktree were touched since it was handed over.
// It misses a write through a hard link in a directory that it does not watch,
// so it never speaks for a file that the worker may write.
type watch struct {
	events     *events
	since      time.Time
	paths      pathSet
	written    pathSet  // were open for writing, whatever their status says
	submodules []string // not watched, so always looked at
	dirsMoved  bool     // the watched directories may no longer be the tracked ones
}

// toLookAt returns the outermost paths that were touched or that the worker may
// write, or false if every file needs a look.
func (s *slot) toLookAt() ([]string, bool) {
	w := s.watch
	if w == nil {
		return nil, false
	}
	if !w.collect() || w.paths[""] {
		s.stopWatching()
		return nil, false
	}
	if len(s.writable) == 0 || slices.Contains(s.writable, "") || time.Since(w.since) > s.pool.watches.maxAge {
		return nil, false
	}
	paths := maps.Clone(w.paths)
	for _, path := range s.writable {
		if s.tracks(path) { // no other can appear without an event
			paths[path] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(paths)), func(path string) bool {
		return path == ".git" || paths.holdsParentOf(path)
	}), true
}

// mayHideWrite reports whether a file may have changed although its status has not.
func (s *slot) mayHideWrite(path string) bool {
	if s.watch != nil {
		return s.watch.written[path]
	}
	return s.State == leased && s.pool.inMemory()
}

// collect reports false if events were lost.
func (w *watch) collect() bool {
	return w.events.read(func(path string, isDir, written bool) {
		if written {
			w.written[path] = true
		}
		w.paths[path] = true
		w.dirsMoved = w.dirsMoved || isDir
	})
}

// add notes what a scan found, of which there may have been no event.
func (w *watch) add(d drift) {
	maps.Copy(w.paths, newPathSet(slices.Concat(d.changed, d.missing, d.extra, d.oddDirs)))
}

// startWatching is called when the worktree matches the base index but for the
// kept paths. Without a watch everything still works, so it cannot fail.
func (s *slot) startWatching(kept []string, treeChanged bool) {
	if s.watch != nil && !s.watch.collect() {
		s.stopWatching()
	}
	if s.base.Len() < s.pool.watches.minFiles && !s.pool.inMemory() {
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
		w.submodules = nil
		covered := w.cover(s.base, "")
		if !covered {
			s.stopWatching()
			return
		}
	}
	w.since, w.paths, w.dirsMoved = time.Now(), newPathSet(slices.Concat(kept, w.submodules)), false
	w.written = pathSet{}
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
		} else if index.Mode(i) == filemode.Submodule {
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
