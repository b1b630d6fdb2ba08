package git

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/orch/orch/internal/proc"
)

const quarantinePrefix = "orch-quarantine-"

// Quarantine is an object directory in which new objects wait for their ref.
//
// `git gc --prune=now` deletes each loose object that no ref held when it began
// to look, even if one does by then. It does not look in here. A Quarantine is
// for one goroutine at a time.
type Quarantine struct {
	repo *Repo
	dir  string
	lock *proc.Lock // on dir, while it is open
}

// Quarantine returns one that is not open yet. Its directory is the same each
// time it is opened, so a long-lived process can go on using it.
func (r *Repo) Quarantine() *Quarantine {
	q := &Quarantine{dir: filepath.Join(r.objectsDir(), quarantinePrefix+rand.Text())}
	q.repo = r.With(q.Env())
	return q
}

func (r *Repo) objectsDir() string { return filepath.Join(r.CommonDir, "objects") }

// Env is the KEY=VALUE pair with which git writes to the quarantine, and reads
// both from there and from the repository.
func (q *Quarantine) Env() string { return "GIT_OBJECT_DIRECTORY=" + q.dir }

// Dir is its directory. Any other file that is put there goes with it.
func (q *Quarantine) Dir() string { return q.dir }

// Repo is the repository with [Quarantine.Env]. It works while q is open.
func (q *Quarantine) Repo() *Repo { return q.repo }

// IsOpen reports whether q has been opened, and not closed since.
func (q *Quarantine) IsOpen() bool { return q.lock != nil }

// Open makes the directory, unless q is open.
func (q *Quarantine) Open() (err error) {
	if q.IsOpen() {
		return nil
	}
	// This keeps DropQuarantines away until the directory is locked.
	parent, err := proc.LockDir(q.repo.objectsDir(), syscall.LOCK_SH)
	if err != nil {
		return err
	}
	defer parent.Unlock()
	if err := os.MkdirAll(filepath.Join(q.dir, "info"), 0o777); err != nil {
		return err
	}
	if q.lock, err = proc.LockDir(q.dir, syscall.LOCK_SH); err == nil {
		err = os.WriteFile(filepath.Join(q.dir, "info", "alternates"), []byte("..\n"), 0o666)
	}
	if err != nil {
		q.Close()
	}
	return err
}

// Close discards the objects that were not kept.
func (q *Quarantine) Close() {
	if q.IsOpen() {
		_ = os.RemoveAll(q.dir) // or else DropQuarantines will
		q.lock.Unlock()
		q.lock = nil
	}
}

// DropQuarantines removes the quarantines that killed processes left open.
func (r *Repo) DropQuarantines() {
	parent, err := proc.LockDir(r.objectsDir(), syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return // the next call will do
	}
	defer parent.Unlock()
	entries, _ := parent.File().ReadDir(0)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), quarantinePrefix) {
			continue
		}
		dir := filepath.Join(r.objectsDir(), entry.Name())
		if lock, err := proc.LockDir(dir, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			(&Quarantine{dir: dir, lock: lock}).Close()
		}
	}
}

// Keep brings the commits that revs select, as for git rev-list, into the
// repository, and calls setRefs to put them under a ref. If that fails it may be
// called again. No gc, whenever it began, can take any part of them.
func (q *Quarantine) Keep(ctx context.Context, revs []string, setRefs func() error) error {
	objects, packs := q.list("??/[0-9a-f]*"), q.list("pack/*.pack")
	if len(objects)+len(packs) == 0 {
		return setRefs()
	}
	if len(packs) > 0 || q.gcRuns() {
		return q.keepPacked(ctx, revs, setRefs)
	}
	if err := q.link(objects); err != nil { // as on a file system without hard links
		return q.keepPacked(ctx, revs, setRefs)
	}
	err := setRefs()
	// A gc that begins from now on sees the ref. An earlier one either still runs, or has done its harm.
	if !q.gcRuns() && !slices.ContainsFunc(objects, q.isMissing) {
		return err
	}
	if err == nil {
		setRefs = func() error { return nil }
	}
	return q.keepPacked(ctx, revs, setRefs)
}

// Secure is Keep for commits that were made outside the quarantine, and have just
// got their ref. It fails if a gc has taken any part of them.
func (q *Quarantine) Secure(ctx context.Context, revs []string) error {
	if q.gcRuns() {
		return q.keepPacked(ctx, revs, func() error { return nil })
	}
	return q.repo.command("check new objects", words("rev-list", "--objects", "--quiet", "--missing=allow-promisor"), revs, words("--")).Run(ctx)
}

// list returns the quarantine's files that match a pattern. It has none while it is closed.
func (q *Quarantine) list(pattern string) []string {
	files, _ := fs.Glob(os.DirFS(q.dir), pattern) // only a bad pattern fails
	return files
}

// gcRuns goes by the file with which one git gc keeps out another.
func (q *Quarantine) gcRuns() bool {
	const stale = 12 * time.Hour // as for git
	info, err := os.Stat(filepath.Join(q.repo.CommonDir, "gc.pid"))
	return err == nil && time.Since(info.ModTime()) < stale
}

func (q *Quarantine) isMissing(object string) bool {
	_, err := os.Lstat(filepath.Join(q.repo.objectsDir(), object))
	return err != nil
}

func (q *Quarantine) link(objects []string) error {
	for _, object := range objects {
		to := filepath.Join(q.repo.objectsDir(), object)
		if err := mkdirLikeParent(filepath.Dir(to)); err != nil {
			return err
		}
		if err := os.Link(filepath.Join(q.dir, object), to); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// keepPacked does as git fetch does: gc spares a pack that has a .keep file. It
// costs a process, and many packs slow git down, so it is not the usual way.
func (q *Quarantine) keepPacked(ctx context.Context, revs []string, setRefs func() error) error {
	ids, err := q.repo.command("pack new objects", words("pack-objects", "--quiet", "--non-empty", "--revs", "--missing=allow-promisor", filepath.Join(q.dir, "pack"))).
		feed(revs, "\n").Line(ctx)
	if err != nil {
		return err
	}
	packs := filepath.Join(q.repo.objectsDir(), "pack")
	if err := mkdirLikeParent(packs); err != nil {
		return err
	}
	for id := range strings.FieldsSeq(ids) {
		// The name must be new. If gc has listed a pack for deletion, and then finds
		// it kept, it leaves the objects out of its own pack and still deletes that one.
		name := make([]byte, len(id)/2)
		_, _ = rand.Read(name)
		from, to := filepath.Join(q.dir, "pack-"+id), filepath.Join(packs, fmt.Sprintf("pack-%x", name))
		if err := os.WriteFile(to+".keep", []byte("orch\n"), 0o666); err != nil {
			return err
		}
		defer os.Remove(to + ".keep")
		for _, suffix := range []string{".pack", ".idx"} { // git finds a pack by its index
			if err := os.Rename(from+suffix, to+suffix); err != nil {
				return err
			}
		}
	}
	return setRefs()
}

// WriteKept has write make one commit, in a quarantine, on parents that refs
// hold. It keeps that commit at prefix followed by its id.
func (r *Repo) WriteKept(ctx context.Context, prefix string, write func(*Repo) (commit string, err error)) (string, error) {
	q := r.Quarantine()
	if err := q.Open(); err != nil {
		return "", err
	}
	defer q.Close()
	commit, err := write(q.Repo())
	if err != nil {
		return "", err
	}
	refs := r.RefWriter()
	err = q.Keep(ctx, []string{commit + "^!"}, func() error { return refs.Update(RefUpdate{Ref: prefix + commit, New: commit}) })
	return commit, errors.Join(err, refs.Close())
}

// mkdirLikeParent makes sure of dir. A new one gets its parent's permissions,
// which core.sharedRepository has set.
func mkdirLikeParent(dir string) error {
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	parent, err := os.Stat(filepath.Dir(dir))
	if err != nil {
		return err
	}
	return os.Chmod(dir, parent.Mode())
}
