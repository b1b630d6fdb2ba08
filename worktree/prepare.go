package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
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
	var data strings.Builder // gob, because a path need not be UTF-8
	if err := gob.NewEncoder(&data).Encode(w.prepared); err != nil {
		return err
	}
	return setContent(w.slot.dir+preparedSuffix, data.String())
}

func (w *Worktree) loadPrepared() error {
	file, err := os.Open(w.slot.dir + preparedSuffix)
	if err != nil {
		return ignoreMissing(err)
	}
	defer file.Close()
	return gob.NewDecoder(file).Decode(&w.prepared)
}
