package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// prepared is what was in the worktree before the worker, and so is not its work.
type prepared struct {
	Untracked pathSet
	// Tracked has the digest of each tracked file that setup changed. Once the
	// worker changes it further, it is the worker's.
	Tracked map[string]string
}

// MarkPrepared notes what setup commands have put in the worktree so far, which
// then never enters a commit. Servers that they started run until Release.
func (w *Worktree) MarkPrepared(ctx context.Context) error {
	s := w.slot
	w.strays.Spare()
	d, err := s.scan()
	if err != nil {
		return err
	}
	w.prepared.Tracked = map[string]string{}
	for _, path := range d.tracked() {
		w.prepared.Tracked[path] = digestOf(s.dir, path)
	}
	var untracked []string
	if len(d.extra) > 0 {
		if err := s.placeBase(nextIndex); err != nil {
			return err
		}
		if untracked, err = s.next(withPaths([]string{"ls-files", "-z", "--others"}, d.extra)...).Fields(ctx); err != nil {
			return err
		}
	}
	return errors.Join(removeAll(s.gitPath(nextIndex)), w.addPrepared(untracked))
}

// isPrepared reports whether path is as setup left it.
func (w *Worktree) isPrepared(path string) bool {
	if digest, ok := w.prepared.Tracked[path]; ok {
		return digest == digestOf(w.slot.dir, path)
	}
	return w.prepared.Untracked.covers(path)
}

// digestOf sums up what git would record of a path.
func digestOf(root, path string) string {
	info, err := lstatIn(root, path)
	if err != nil || info == nil {
		return ""
	}
	digest, full := sha256.New(), filepath.Join(root, path)
	switch {
	case info.Mode().IsRegular():
		if file, err := os.Open(full); err == nil {
			_, _ = io.Copy(digest, file)
			_ = file.Close()
		}
	case info.IsDir(): // a submodule, or what took a file's place: always look inside
		return "directory"
	default:
		target, _ := os.Readlink(full)
		digest.Write([]byte(target))
	}
	return fmt.Sprintf("%v %x", info.Mode()&(fs.ModeType|0o100), digest.Sum(nil))
}

// addPrepared also writes all that is prepared down for [Pool.Recover], which
// must not save a copied secret to a ref either.
func (w *Worktree) addPrepared(untracked []string) error {
	if w.prepared.Untracked == nil {
		w.prepared.Untracked = pathSet{}
	}
	maps.Copy(w.prepared.Untracked, newPathSet(untracked))
	if len(w.prepared.Untracked)+len(w.prepared.Tracked) == 0 {
		return nil
	}
	var data strings.Builder // not JSON, because a path need not be UTF-8
	for path := range w.prepared.Untracked {
		fmt.Fprintf(&data, "%s\t%s\x00", untrackedMark, path)
	}
	for path, digest := range w.prepared.Tracked {
		fmt.Fprintf(&data, "%s\t%s\x00", digest, path)
	}
	return setContent(w.slot.dir+preparedSuffix, data.String())
}

// untrackedMark stands in the file where a tracked path has its digest.
const untrackedMark = "untracked"

func (w *Worktree) loadPrepared() error {
	data, err := os.ReadFile(w.slot.dir + preparedSuffix)
	w.prepared = prepared{pathSet{}, map[string]string{}}
	for line := range strings.SplitSeq(string(data), "\x00") {
		if digest, path, ok := strings.Cut(line, "\t"); digest == untrackedMark {
			w.prepared.Untracked[path] = true
		} else if ok {
			w.prepared.Tracked[path] = digest
		}
	}
	return ignoreMissing(err)
}
