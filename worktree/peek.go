package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/internal/git"
)

// Peek reads the files of leased worktrees, from any process, while their workers go on.
//
// It takes no lock, writes nothing to a worktree or its git directory, and heeds
// no setting that a worker has made there. What it makes is gone with Close.
type Peek struct {
	repo       *git.Repo
	quarantine *git.Quarantine
}

// NewPeek prepares to look at the worktrees of repo's pools.
func NewPeek(repo *git.Repo) (*Peek, error) {
	p := &Peek{repo: repo, quarantine: repo.Quarantine()}
	return p, p.quarantine.Open()
}

// Repo is the repository with the commits of [Draft.Commit] in it.
func (p *Peek) Repo() *git.Repo { return p.quarantine.Repo() }

// Close discards all that p has made.
func (p *Peek) Close() { p.quarantine.Close() }

// ErrNoDraft means that no worker is at work for a save ref on this machine: not yet, or no longer.
var ErrNoDraft = errors.New("no worktree is leased for it")

// Draft is what a worker has written so far.
type Draft struct {
	// Paths are those that differ from the lease's commit, less what was copied, or made by setup.
	Paths []string

	w   *Worktree
	git *git.Repo
}

// Draft lists what has been written under the lease with the given [LeaseOptions.SaveRef].
// With afterSetup, there is no draft before [Worktree.MarkPrepared].
func (p *Peek) Draft(ctx context.Context, saveRef string, afterSetup bool) (*Draft, error) {
	s := p.find(saveRef)
	if s == nil || afterSetup && !s.Prepared {
		return nil, ErrNoDraft
	}
	index := filepath.Join(p.quarantine.Dir(), "index-"+s.id)
	s.repo = p.repo.In(s.dir).With("GIT_DIR="+p.repo.GitDir, "GIT_WORK_TREE="+s.dir).WithIndex(index).
		WithConfig("core.bare=false", "lfs.storage="+filepath.Join(p.quarantine.Dir(), "lfs"))
	d := &Draft{w: &Worktree{slot: s}, git: s.git()}
	return d, d.unlessOver(errors.Join(d.w.loadPrepared(), d.list(ctx, index)))
}

// find returns the slot, without its lock, that is leased for saveRef, or nil.
func (p *Peek) find(saveRef string) *slot {
	gitDirs, _ := os.ReadDir(filepath.Join(p.repo.CommonDir, "worktrees"))
	for _, entry := range gitDirs {
		id, ours := strings.CutPrefix(entry.Name(), "orch-")
		s := &slot{id: id, gitDir: filepath.Join(p.repo.CommonDir, "worktrees", entry.Name()), quarantine: p.quarantine}
		link, _ := os.ReadFile(s.gitPath("gitdir"))
		s.dir = filepath.Dir(strings.TrimSpace(string(link)))
		if ours && filepath.Base(s.dir) == id && s.isLeasedFor(saveRef) {
			return s
		}
	}
	return nil
}

// isLeasedFor reads the record anew, and reports whether it has work that is still to be saved to saveRef.
func (s *slot) isLeasedFor(saveRef string) bool {
	s.record = record{}
	data, err := os.ReadFile(s.dir + recordSuffix)
	return err == nil && json.Unmarshal(data, &s.record) == nil && s.State == leased && s.Save == saveRef && !s.Saved
}

// unlessOver returns err, or [ErrNoDraft] if the lease has ended: the files are then no longer the worker's.
func (d *Draft) unlessOver(err error) error {
	if now := (&slot{dir: d.w.slot.dir}); !now.isLeasedFor(d.w.slot.Save) {
		return ErrNoDraft
	}
	return err
}

func (d *Draft) list(ctx context.Context, index string) error {
	s := d.w.slot
	// The base index spares git from reading files that are as they were checked out.
	base, err := os.ReadFile(s.gitPath(baseIndex))
	if err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(index, base, 0o600), os.Chtimes(index, time.Time{}, time.Unix(0, s.Index.Modified))); err != nil {
		return err
	}
	paths, err := d.git.List(ctx, git.Listing{Modified: true, Untracked: true, Unignored: true})
	if err != nil {
		return err
	}
	for _, path := range d.w.edited(d.w.prepared.Editable) {
		delete(d.w.prepared.Untracked, path)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/") || d.w.isPrepared(path) })
	given, err := d.git.Diff(ctx, s.Commit, s.Tree)
	for _, change := range given {
		paths = append(paths, change.New.Path)
	}
	slices.Sort(paths)
	d.Paths = slices.Compact(paths)
	return err
}

// Commit returns a commit, on the lease's, that has the given ones of Paths as they are
// now. It leaves out the files over maxFileSize, and names them.
func (d *Draft) Commit(ctx context.Context, paths []string, maxFileSize int64) (commit string, tooLarge []string, err error) {
	// Git fails on a file that changes while it reads it.
	for range 3 {
		if commit, tooLarge, err = d.commit(ctx, paths, maxFileSize); err == nil {
			break
		}
	}
	return commit, tooLarge, d.unlessOver(err)
}

func (d *Draft) commit(ctx context.Context, paths []string, maxFileSize int64) (commit string, tooLarge []string, err error) {
	var add, drop []string
	for _, path := range paths {
		switch info, err := lstatIn(d.w.slot.dir, path); {
		case err != nil:
			return "", nil, err
		case d.w.isPrepared(path), info != nil && info.IsDir() && exists(filepath.Join(d.w.slot.dir, path, ".git")):
		case info == nil || !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0:
			drop = append(drop, path)
		case info.Size() > maxFileSize:
			tooLarge = append(tooLarge, path)
		default:
			add = append(add, path)
		}
	}
	if err := errors.Join(d.git.UpdateIndex(ctx, git.RemoveEntry, drop), d.git.UpdateIndex(ctx, git.AddFile, add)); err != nil {
		return "", nil, err
	}
	tree, err := d.git.WriteTree(ctx)
	if err != nil {
		return "", nil, err
	}
	commit, err = d.git.With(anonymous()...).CommitTree(ctx, git.NewCommit{Tree: tree, Parents: []string{d.w.slot.Commit}, Message: unfinishedMessage})
	return commit, tooLarge, err
}
