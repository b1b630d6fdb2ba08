package worktree

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// A check may get kept paths only if they were made from nothing that its commit
// lacks. Each worker and each failed check spoils them for that, so a worktree
// also has a backup of the last ones that were made from the target alone. Every
// check builds on the target, and can go back to those. A backup never serves
// another worktree, because its files may name the directory they were made in.

// origin is the commit from which a set of kept paths was made. It is zero if
// anything else may have had a part in them.
type origin struct {
	Commit, Tree string
	Time         int64
}

// MarkPassed says that the lease's commit passed its checks. The kept paths may
// then serve the checks of a commit that builds on it, if the lease is pristine
// and has no SaveRef, as it has when a worker ran.
func (w *Worktree) MarkPassed() {
	if w.pristine && w.slot.Save == "" {
		w.slot.Kept = w.origin()
	}
}

func (w *Worktree) origin() origin {
	return origin{Commit: w.slot.Commit, Tree: w.slot.Tree, Time: time.Now().UnixNano()}
}

// suits reports whether kept paths from an origin were made from nothing that
// commit lacks. Where that cannot be told, as after a gc, they do not suit.
func (s *slot) suits(ctx context.Context, from origin, commit string) bool {
	if from.Commit == "" || commit == "" {
		return false
	}
	tree, err := s.pool.treeOf(ctx, commit)
	if err != nil {
		return false
	}
	if tree == from.Tree {
		return true
	}
	if buildsOn, _ := s.pool.repo.IsAncestor(ctx, from.Commit, commit); !buildsOn {
		return false
	}
	// Few builds remove the output of a source that was deleted.
	changes, err := s.diffTrees(ctx, from.Tree, tree)
	return err == nil && !slices.ContainsFunc(changes, func(c git.Change) bool { return c.New.Mode == filemode.Empty })
}

// chooseKept leaves the kept paths that a lease may have: those that are there,
// those of the backup, or none.
func (w *Worktree) chooseKept(ctx context.Context, opts LeaseOptions) (err error) {
	s, from := w.slot, w.slot.Kept
	if s.Kept = (origin{}); len(s.pool.opts.Keep) == 0 {
		return nil
	}
	if s.known == nil {
		if s.known, err = s.sweep(ctx); err != nil {
			return err
		}
	}
	if s.suits(ctx, from, opts.Target) {
		s.backUp(from, s.known.kept)
	}
	// Nothing but setup on the target makes a backup for a worker's check.
	forBackup := opts.WillBeChecked && opts.Commit == opts.Target && opts.Tree == w.commitTree && !s.suits(ctx, s.Backup, opts.Target)
	w.backUpAfterSetup = forBackup
	if !opts.Pristine && !forBackup || s.suits(ctx, from, opts.Commit) {
		return nil
	}
	if !opts.Pristine || !s.suits(ctx, s.Backup, opts.Commit) || s.restoreBackup(s.known.extra) != nil {
		if err := s.dropKept(); err != nil {
			return err
		}
	}
	s.known = nil
	return nil
}

func (s *slot) dropKept() error {
	if s.base == nil {
		return nil
	}
	d, err := s.scan()
	return errors.Join(err, removeUnder(s.dir, d.extra...))
}

// MarkSetUp says that setup has succeeded, and that nothing else has run. Its
// kept paths may then serve checks; see [LeaseOptions.WillBeChecked].
func (w *Worktree) MarkSetUp(ctx context.Context) error {
	if !w.backUpAfterSetup {
		return nil
	}
	s := w.slot
	d, err := s.scan()
	if err != nil {
		return err
	}
	kept, err := s.listKept(ctx, d.extra)
	if err != nil {
		return err
	}
	s.backUp(w.origin(), kept)
	return s.write()
}

// takeWarmest returns the idle worktree with the latest kept paths that suit
// a check, whichever process left it, or nil.
func (p *Pool) takeWarmest(ctx context.Context, opts LeaseOptions) *slot {
	if !opts.Pristine || len(p.opts.Keep) == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var free []*slot
	ids, _ := p.slotIDs() // whoever looks for another worktree reports these errors
	for _, id := range ids {
		if s, _ := p.lockSlot(id); s != nil {
			free = append(free, s)
		}
	}
	candidates := slices.Concat(p.idle, free)
	latest := func(s *slot) int64 { return max(s.Kept.Time, s.Backup.Time) }
	slices.SortFunc(candidates, func(a, b *slot) int { return cmp.Compare(latest(b), latest(a)) })
	var warmest *slot
	if i := slices.IndexFunc(candidates, func(s *slot) bool {
		return s.State == idle && (s.suits(ctx, s.Kept, opts.Commit) || s.suits(ctx, s.Backup, opts.Commit))
	}); i >= 0 {
		warmest = candidates[i]
	}
	p.idle = slices.DeleteFunc(p.idle, func(s *slot) bool { return s == warmest })
	for _, s := range free {
		if s != warmest {
			s.unlock()
		}
	}
	return warmest
}
