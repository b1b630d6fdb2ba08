package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
)

// LeaseOptions say what a leased worktree holds, and where its work is kept.
type LeaseOptions struct {
	// Commit is what HEAD is at, and the parent of the task commit.
	Commit string
	// Branch, if given, is set to Commit and checked out. If it is checked out
	// elsewhere it is left alone, and HEAD is detached.
	Branch string
	// SaveRef is the full name of a ref from which all work stays reachable,
	// as does whatever the ref held before. Without it the lease is read-only:
	// whatever is written is discarded.
	SaveRef string
	// Tree, if given, holds the files, as staged changes on Commit.
	Tree string
	// InScope, if given, says which files the worker may write. One of those that
	// setup made, and that git does not ignore, is the worker's once it changes.
	InScope func(path string) bool
	// Writable, if given, lists the files and directories outside of which no
	// change is acceptable. The pool looks at every file in them, and may rely on
	// the kernel's events for the rest. Those miss a write through a hard link,
	// which then is in no commit.
	Writable []string
	// Pristine asks for a worktree in which to check Commit. It has only kept
	// paths that were made from Commit or its history: see [Worktree.MarkPassed].
	Pristine bool
	// Target, if given, is a commit that later checks will build on. The pool
	// makes a backup of kept paths that were made from it, for those to start with.
	Target string
	// WillBeChecked says that a check follows the lease. If the worktree has no
	// backup for it, the kept paths are dropped, and [Worktree.MarkSetUp] makes one.
	WillBeChecked bool
	// Reminder goes to [Options.OnAbandoned], in whichever process recovers the
	// worktree, if this one dies before Release. Only its user can read it.
	Reminder []byte
}

// Worktree is a leased worktree. It is for one goroutine at a time.
type Worktree struct {
	slot       *slot
	dir        *os.File // held open, so that no other gets its inode; nil after a crash
	commitTree string
	strays     *proc.Strays
	prepared   prepared
	kept       pathSet    // the files that earlier leases left, and that git does not ignore
	committed  *git.Index // of the task commit, once there is one
	inScope    func(path string) bool
	setupHooks setupHooks
	refused    Commit // whose message a hook refused
	savedAt    string // what the pool last set the save ref to
	superseded string // a commit that the hooks made again, and that need not be kept
	rescue     bool   // files that are missing were removed by the pool
	pristine   bool
	released   bool

	backUpAfterSetup bool
}

// Lease returns a worktree that cannot be told from a fresh one, but for the
// paths that the pool keeps and copies.
func (p *Pool) Lease(ctx context.Context, opts LeaseOptions) (*Worktree, error) {
	var err error
	if !p.isID(opts.Commit) {
		if opts.Commit, err = p.repo.ResolveCommit(ctx, opts.Commit); err != nil {
			return nil, err
		}
	}
	commitTree, err := p.treeOf(ctx, opts.Commit)
	if err != nil {
		return nil, err
	}
	opts.Tree = cmp.Or(opts.Tree, commitTree)
	for {
		s, isNew, err := p.acquire(ctx, opts)
		if err != nil {
			return nil, err
		}
		w := &Worktree{slot: s, commitTree: commitTree, inScope: opts.InScope, pristine: opts.Pristine}
		began := time.Now()
		err = w.fill(ctx, opts)
		if isNew {
			s.Took = time.Since(began)
			p.growth.made(s.Took)
		}
		if err == nil {
			return w, nil
		}
		// What fails in a reused worktree may work in another.
		err = errors.Join(err, proc.Adopt(s.marker(), s.dir).End(), s.destroy())
		if isNew || ctx.Err() != nil {
			return nil, err
		}
	}
}

// acquire returns an idle worktree, or else a new one.
func (p *Pool) acquire(ctx context.Context, opts LeaseOptions) (s *slot, isNew bool, err error) {
	for {
		if s, isNew, err = p.nextSlot(ctx, opts); err != nil || isNew {
			return s, isNew, err
		}
		s.writable = opts.Writable
		usable, err := s.reclaim(ctx)
		if usable && s.Recipe == p.recipe {
			return s, false, nil
		} else if usable {
			err = s.destroy()
		}
		if err != nil {
			return nil, false, err
		}
	}
}

func (p *Pool) nextIdle(ctx context.Context, opts LeaseOptions) (found *slot, err error) {
	if s := p.takeWarmest(ctx, opts); s != nil {
		return s, nil
	}
	if s := p.takeIdle(opts.Tree); s != nil {
		return s, nil
	}
	err = p.eachFree(ctx, func(s *slot) error {
		if s.State != idle {
			s.unlock()
			return nil
		}
		found = s
		return fs.SkipAll
	})
	return found, err
}

// fill gets the worktree ready for its worker.
func (w *Worktree) fill(ctx context.Context, opts LeaseOptions) (err error) {
	s := w.slot
	s.Commit, s.Branch, s.Save, s.Saved = opts.Commit, opts.Branch, opts.SaveRef, opts.SaveRef == ""
	s.writable, s.Prepared = opts.Writable, false
	if err := w.dropTakenBranch(ctx); err != nil {
		return err
	}
	if err := s.setState(unfinished); err != nil {
		return err
	}
	if err := w.chooseKept(ctx, opts); err != nil {
		return err
	}
	if err := s.linkKeys(); err != nil {
		return err
	}
	kept, err := s.checkout(ctx, opts.Tree)
	if err != nil {
		return err
	}
	if err := w.claimBranch(ctx); err != nil {
		return err
	}
	if err := s.resetGitDir(ctx, s.Branch, s.Commit); err != nil {
		return err
	}
	if err := w.copyIn(ctx, kept); err != nil {
		return fmt.Errorf("copy files into the worktree: %w", err)
	}
	if len(opts.Reminder) > 0 {
		if err := os.WriteFile(s.dir+reminderSuffix, opts.Reminder, 0o600); err != nil {
			return err
		}
	}
	if err := s.setState(leased); err != nil {
		return err
	}
	w.strays = proc.Track(s.marker(), s.dir)
	w.dir, err = os.Open(s.dir)
	return err
}

// Dir is the root of the worktree.
func (w *Worktree) Dir() string { return w.slot.dir }

// Env holds the KEY=VALUE pairs that every process started in the worktree must
// get. On Linux they are how the pool finds the ones that are left running.
func (w *Worktree) Env() []string { return []string{w.slot.marker()} }

// Release ends the processes that are left in the worktree, saves any work
// that Commit has not, frees the branch, and returns the worktree to the pool.
// It does so even if ctx has ended. If it fails, the work stays where it is for
// [Pool.Recover].
func (w *Worktree) Release(ctx context.Context) error {
	if w.released {
		return nil
	}
	w.released = true
	defer w.dir.Close()
	reusable, err := w.finish(context.WithoutCancel(ctx))
	if reusable {
		w.slot.pool.putIdle(w.slot)
		w.slot.pool.growth.wake()
	}
	return err
}

// finish ends the lease. Unless the worktree is reusable, it is unlocked.
func (w *Worktree) finish(ctx context.Context) (reusable bool, err error) {
	s := w.slot
	_ = os.Remove(s.dir + reminderSuffix) // most leases have none
	err = w.strays.EndAll()
	if err == nil && !s.Saved && s.State != aside {
		err = w.saveAll(ctx)
	}
	s.quarantine.Close()
	if err != nil {
		s.unlock()
		return false, fmt.Errorf("save the work in %s: %w", s.dir, err)
	}
	if s.State == aside {
		return false, s.setAside(ctx)
	}
	if w.tidy(ctx) != nil {
		return false, s.destroy()
	}
	return true, nil
}

// tidy removes every trace of the lease. The files that it takes away are
// written again by the next lease, which knows which tree it wants.
func (w *Worktree) tidy(ctx context.Context) error {
	s := w.slot
	if w.isSameDir() {
		if err := setContent(s.dir+"/.git", s.gitLink()); err != nil {
			return err
		}
	}
	if !s.owned() {
		return errors.New("the worktree is gone")
	}
	if err := s.loadBase(); err != nil {
		return err
	}
	if err := s.repairGitDir(); err != nil {
		return err
	}
	if err := errors.Join(s.resetGitDir(ctx, "", s.Commit), s.placeBase("index")); err != nil {
		return err
	}
	d, err := s.scan()
	if err != nil {
		return err
	}
	if _, err := s.removeDrift(ctx, d); err != nil {
		return err
	}
	if err := errors.Join(removeAll(s.dir+preparedSuffix), removeAll(s.dir+hooksSuffix)); err != nil {
		return err
	}
	s.Branch, s.Save = "", ""
	return s.setState(idle)
}

// isSameDir reports whether the directory is the one that was leased, whatever
// became of its .git file.
func (w *Worktree) isSameDir() bool {
	now, err := os.Lstat(w.slot.dir)
	leased, leasedErr := w.dir.Stat()
	return err == nil && leasedErr == nil && os.SameFile(now, leased)
}
