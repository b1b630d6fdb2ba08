package worktree

import (
	"context"
	"os"
	"path/filepath"
)

// CleanOptions configure [Pool.Clean].
type CleanOptions struct {
	// Force also removes the worktrees that were set aside with work in them.
	Force bool
}

// CleanResult says what [Pool.Clean] did.
type CleanResult struct {
	Removed int      // worktrees
	Freed   int64    // bytes
	Kept    []string // directories that hold work, or that are not provably the pool's
}

// Clean removes the worktrees that are not in use.
func (p *Pool) Clean(ctx context.Context, opts CleanOptions) (result CleanResult, err error) {
	p.unlockIdle()
	err = p.eachFree(ctx, func(s *slot) error {
		if s.State == idle {
			if usable, err := s.reclaim(ctx); !usable {
				return err
			}
		} else if !opts.Force && s.owned() {
			s.unlock()
			result.Kept = append(result.Kept, s.dir)
			return nil
		}
		if s.owned() {
			result.Removed++
			result.Freed += diskUsage(s.dir) + diskUsage(s.gitDir)
		}
		return s.destroy()
	})
	if err != nil {
		return result, err
	}
	result.Kept = append(result.Kept, p.disowned()...)
	return result, p.recoverListed(ctx)
}

// disowned lists the directories where a worktree of the pool once was.
func (p *Pool) disowned() (dirs []string) {
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		if dir := filepath.Join(p.dir, entry.Name()); isSlotID(entry.Name()) && !exists(dir+recordSuffix) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// trim removes idle worktrees until at most limit are left.
func (p *Pool) trim(ctx context.Context, limit int) error {
	if ids, err := p.slotIDs(); len(ids) <= limit {
		return err
	}
	return p.eachFree(ctx, func(s *slot) error {
		if s.State == idle {
			limit--
		}
		if s.State != idle || limit >= 0 {
			s.unlock()
			return nil
		}
		if usable, err := s.reclaim(ctx); !usable {
			return err
		}
		return s.destroy()
	})
}
