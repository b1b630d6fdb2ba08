package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/proc"
)

// Abandoned is a worktree whose holder died. What is written there is discarded.
type Abandoned struct {
	Dir      string
	Env      []string // as [Worktree.Env]
	Reminder []byte   // from its [LeaseOptions]
}

// Recover settles the worktrees whose holder died: it ends the processes left
// in them, saves their files to their SaveRef, and makes them idle. That includes
// those under an earlier Root, and what git still has of any that are lost.
func (p *Pool) Recover(ctx context.Context) error {
	p.repo.DropQuarantines()
	if err := p.recoverSlots(ctx); err != nil {
		return err
	}
	return p.recoverListed(ctx)
}

func (p *Pool) recoverSlots(ctx context.Context) error {
	return p.eachFree(ctx, func(s *slot) error {
		s.unlock()
		return nil
	})
}

// eachFree locks each worktree that nobody holds, settles it, and hands it to
// visit idle or set aside, until that returns [fs.SkipAll].
func (p *Pool) eachFree(ctx context.Context, visit func(*slot) error) error {
	ids, err := p.slotIDs()
	if err != nil {
		return err
	}
	for _, id := range ids {
		s, err := p.lockSlot(id)
		if s != nil && (s.State == unfinished || s.State == leased) {
			if err = s.recover(ctx); err == nil {
				s, err = p.lockSettled(id)
			}
		}
		if err != nil {
			return err
		} else if s == nil {
			continue
		}
		if err := visit(s); errors.Is(err, fs.SkipAll) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) lockSettled(id string) (*slot, error) {
	if ids, err := p.slotIDs(); !slices.Contains(ids, id) {
		return nil, err
	}
	s, err := p.lockSlot(id)
	if s != nil && s.State != idle && s.State != aside {
		s.unlock()
		return nil, nil
	}
	return s, err
}

// recover finishes what the slot's dead holder began, and unlocks it.
func (s *slot) recover(ctx context.Context) error {
	w := &Worktree{slot: s, strays: proc.Adopt(s.marker(), s.dir)}
	if err := w.strays.End(); err != nil {
		s.unlock()
		return err
	}
	s.removeRefLocks()
	if s.State == unfinished {
		return s.destroy()
	}
	if !s.Saved {
		save := w.saveAbandoned
		if !exists(s.dir) && s.registered() {
			s.State, save = aside, s.rescueGitDir
		}
		if err := save(ctx); err != nil {
			s.unlock()
			return err
		}
	}
	if reminder, err := os.ReadFile(s.dir + reminderSuffix); err == nil && s.owned() && s.pool.opts.OnAbandoned != nil {
		s.pool.opts.OnAbandoned(ctx, Abandoned{Dir: s.dir, Env: w.Env(), Reminder: reminder})
	}
	reusable, err := w.finish(ctx)
	if reusable {
		s.unlock()
	}
	return err
}

// saveAbandoned saves the work of a lease that this process did not hold. Work
// that cannot be saved is set aside, so that it does not stop every later run.
func (w *Worktree) saveAbandoned(ctx context.Context) error {
	s := w.slot
	err := errors.Join(s.loadBase(), w.loadPrepared())
	if err == nil {
		w.commitTree, err = s.pool.treeOf(ctx, s.Commit)
	}
	if err == nil {
		err = w.saveAll(ctx)
	}
	if err != nil && (ctx.Err() != nil || s.pool.isDiskFull(err)) {
		return err
	} else if err != nil {
		s.State = aside
	}
	return nil
}

// reclaim checks that an idle worktree is still the pool's, and saves what a
// person may have written there meanwhile. Unless it is usable, it is unlocked.
func (s *slot) reclaim(ctx context.Context) (usable bool, err error) {
	if !s.owned() || !exists(s.gitDir) || s.loadBase() != nil {
		return false, s.destroy()
	}
	if untouched, err := s.untouched(ctx); err != nil {
		s.unlock()
		return false, err
	} else if untouched {
		return true, nil
	}
	s.Save, s.Saved, s.Kept = refname.Rescued+s.id, false, origin{}
	w := &Worktree{slot: s, strays: proc.Track(s.marker(), s.dir), rescue: true}
	if err := w.saveAbandoned(ctx); err != nil {
		s.unlock()
		return false, err
	}
	return w.finish(ctx)
}

// untouched reports whether an idle worktree is as the pool left it. Then its
// drift is remembered for the checkout that follows.
func (s *slot) untouched(ctx context.Context) (bool, error) {
	d, err := s.scan()
	if unchanged := err == nil && len(d.changed)+len(d.oddDirs) == 0 && !s.gitTouched(ctx, ""); !unchanged {
		return false, ctx.Err()
	}
	kept, err := s.listKept(ctx, d.extra)
	if onlyKept := err == nil && len(s.unkept(d.extra, kept)) == 0; !onlyKept {
		return false, ctx.Err()
	}
	s.known = &leftovers{d, kept}
	return true, nil
}

// setAside leaves the worktree as it is for a person, and unlocks it.
func (s *slot) setAside(ctx context.Context) error {
	if !exists(s.dir) {
		return s.destroy()
	}
	defer s.unlock()
	if head, err := s.repo.ResolveCommit(ctx, "HEAD"); err == nil {
		_ = s.setHead(ctx, "", head) // at worst, the next lease of the branch is detached
	}
	return s.setState(aside)
}
