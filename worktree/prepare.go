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
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// prepared is what was in the worktree before the worker, and so is not its work.
type prepared struct {
	Untracked pathSet
	// Tracked has the digest of each tracked file that setup changed. Once the
	// worker changes it further, it is the worker's.
	Tracked map[string]string
	// Editable has the digests of the untracked files of which the same is true.
	Editable map[string]string
	// Copies has the copied files, with a digest where an edit would otherwise be work.
	Copies map[string]string
	// Written is for [Worktree.SetupFiles].
	Written []string
}

// MarkPrepared notes what setup commands have put in the worktree so far, which
// then enters no commit unless the worker changes it; see [LeaseOptions.InScope].
// Servers that they started run until Release.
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
	var untracked, visible []string
	if len(d.extra) > 0 {
		if err := s.placeBase(nextIndex); err != nil {
			return err
		}
		if untracked, err = s.next().List(ctx, git.Listing{Untracked: true, Under: ifFew(d.extra)}); err != nil {
			return err
		}
	}
	if len(untracked) > 0 {
		visible, err = unignored(ctx, s.next(), d.extra)
	}
	dotenv := slices.DeleteFunc(slices.Clone(untracked), func(path string) bool { return !strings.Contains(filepath.Base(path), ".env") })
	w.prepared.Written = slices.Concat(d.tracked(), visible, dotenv)
	s.Prepared = true
	return errors.Join(err, w.noteEditable(ctx, s.next(), untracked, d.extra), removeAll(s.gitPath(nextIndex)), w.addPrepared(untracked), s.write())
}

// SetupFiles lists the files that setup made or changed. Of those that git ignores,
// which may be a whole build, it has only the ones with .env in their name.
func (w *Worktree) SetupFiles() []string { return w.prepared.Written }

// RestoreTracked undoes what setup did to tracked files, so that a check sees
// the commit's, and lists them. It is for after [Worktree.MarkPrepared].
func (w *Worktree) RestoreTracked(ctx context.Context) ([]string, error) {
	s := w.slot
	if len(w.prepared.Tracked) == 0 {
		return nil, nil
	}
	w.prepared.Tracked = nil
	changed, err := w.TrackedChangesSoFar(ctx)
	if err != nil {
		return nil, err
	}
	changed = slices.DeleteFunc(changed, func(path string) bool {
		entry, tracked := s.base.Find(path)
		return !tracked || entry.Mode == filemode.Submodule
	})
	if len(changed) == 0 {
		return nil, nil
	}
	// Without the status of the files, git cannot take one for unchanged.
	if err := s.next().ReadTree(ctx, git.Afresh, s.Tree); err != nil {
		return nil, err
	}
	err = s.next().CheckOut(ctx, true, changed)
	return changed, errors.Join(err, removeAll(s.gitPath(nextIndex)))
}

// noteEditable takes the digests of those untracked files, all under roots, that
// a worker's edit would make work. No other is read, since there may be many.
func (w *Worktree) noteEditable(ctx context.Context, repo *git.Repo, files, roots []string) error {
	w.prepared.Editable = map[string]string{}
	if w.inScope == nil || !slices.ContainsFunc(files, w.inScope) {
		return nil
	}
	paths, err := unignored(ctx, repo, roots)
	for _, path := range paths {
		if !w.inScope(path) {
			continue
		}
		if _, copied := w.prepared.Copies[path]; copied {
			w.prepared.Copies[path] = digestOf(w.slot.dir, path)
		} else if !w.kept[path] { // that may hold an earlier worker's refused work
			w.prepared.Editable[path] = digestOf(w.slot.dir, path)
		}
	}
	return err
}

// edited lists the files that are there and no longer have their digests.
func (w *Worktree) edited(digests map[string]string) (paths []string) {
	for path, before := range digests {
		if before == "" {
			continue
		}
		if now := digestOf(w.slot.dir, path); now != before && now != "" {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// EditedCopies lists the changed files that a commit leaves out only because
// they were copied from the user's checkout.
func (w *Worktree) EditedCopies() []string { return w.edited(w.prepared.Copies) }

// EditedSetupFiles lists the files that setup made, and that a commit holds
// because they changed afterwards.
func (w *Worktree) EditedSetupFiles() []string { return w.edited(w.prepared.Editable) }

// isPrepared reports whether path is as setup left it.
func (w *Worktree) isPrepared(path string) bool {
	if digest, ok := w.prepared.Tracked[path]; ok {
		return digest == digestOf(w.slot.dir, path)
	}
	return w.prepared.Untracked.covers(path)
}

// digestOf sums up what git would record of a path.
func digestOf(root, path string) string {
	info, _ := lstatIn(root, path)
	if info == nil {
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
	maps.Copy(w.prepared.Untracked, newPathSet(untracked))
	if len(w.prepared.Untracked)+len(w.prepared.Tracked) == 0 {
		return nil
	}
	var data strings.Builder // not JSON, because a path need not be UTF-8
	for path := range w.prepared.Untracked {
		fmt.Fprintf(&data, "%s%s\t%s\x00", untrackedMark, w.prepared.Editable[path], path)
	}
	for path, digest := range w.prepared.Tracked {
		fmt.Fprintf(&data, "%s\t%s\x00", digest, path)
	}
	return setContent(w.slot.dir+preparedSuffix, data.String())
}

// untrackedMark stands in the file before the digest, if any, of an untracked path.
const untrackedMark = "untracked"

func (w *Worktree) loadPrepared() error {
	data, err := os.ReadFile(w.slot.dir + preparedSuffix)
	w.prepared = prepared{Untracked: pathSet{}, Tracked: map[string]string{}, Editable: map[string]string{}}
	for line := range strings.SplitSeq(string(data), "\x00") {
		digest, path, ok := strings.Cut(line, "\t")
		if digest, untracked := strings.CutPrefix(digest, untrackedMark); untracked {
			w.prepared.Untracked[path], w.prepared.Editable[path] = true, digest
		} else if ok {
			w.prepared.Tracked[path] = digest
		}
	}
	return ignoreMissing(err)
}
