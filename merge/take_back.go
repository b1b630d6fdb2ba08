package merge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
)

// TakeBack puts the checkouts of branch back as they were before a [Repo.Land]
// that was cut short, if there is one. A file that has been edited since stays.
func (r *Repo) TakeBack(ctx context.Context, branch string) error {
	if !r.Landing(branch) {
		return nil
	}
	l, err := r.lockLanding(ctx, branch)
	if err != nil {
		return err
	}
	defer l.lock.Unlock()
	if err := l.removeStaleLocks(ctx); err != nil {
		return err
	}
	return l.takeBack(ctx)
}

// begun returns the move that may have written to the checkouts, or "" twice.
func (l landing) begun() (from, to string, err error) {
	note, err := os.ReadFile(l.intent)
	from, to, _ = strings.Cut(string(note), " ")
	return from, to, ignoreMissing(err)
}

// takeBack undoes the move that has begun, and drops its note. If the branch
// has arrived, there is nothing to undo.
func (l landing) takeBack(ctx context.Context) error {
	from, to, err := l.begun()
	if err != nil {
		return err
	}
	if to == "" {
		return removeIfPresent(l.intent)
	}
	ids, err := l.repo.git.Lookup(ctx, l.ref, from+"^{tree}", to+"^{tree}")
	if err != nil {
		return err
	}
	if ids[0] == to || slices.Contains(ids, "") {
		return removeIfPresent(l.intent)
	}
	changes, err := l.repo.diff(ctx, ids[1], ids[2])
	if err != nil {
		return err
	}
	checkouts, err := l.checkouts(ctx)
	if err != nil {
		return err
	}
	l.resumed = true
	for _, c := range checkouts {
		if err := l.restore(context.WithoutCancel(ctx), c, changes, from, to, ids[0]); err != nil {
			return fmt.Errorf("an unfinished landing has left %s half updated: %w", c.dir, err)
		}
	}
	return removeIfPresent(l.intent)
}

// restore takes one checkout back. The index goes first, so that a kill at any
// point leaves what a landing that was killed among the files would.
func (l landing) restore(ctx context.Context, c *checkout, changes []change, from, to, tip string) error {
	defer c.unlockIndex()
	err := l.prepare(ctx, c, changes)
	if obstructed, ok := errors.AsType[*ObstructedError](err); err != nil && (!ok || obstructed.Operation != "") {
		return err
	}
	if c.current && (tip != from || len(changes) == 0) {
		return nil // the user has committed it
	}
	if c.current {
		if err := c.git.ReadTree(ctx, git.SwitchIndex, to, from); err != nil {
			return err
		}
		if err := os.Rename(c.draft(), c.index()); err != nil {
			return err
		}
		return l.restore(ctx, c, changes, from, to, tip)
	}
	if err := c.removeLeftovers(); err != nil {
		return err
	}
	// Preparing has entered the files as they were into the draft.
	if err := c.lockIndex(ctx); err != nil {
		return err
	}
	missing, err := c.missingFiles(ctx, changes)
	if len(missing) == 0 {
		return err
	}
	if err := c.git.CheckOut(ctx, false, missing); err != nil {
		return err
	}
	return os.Rename(c.draft(), c.index())
}

// removeLeftovers removes what an interrupted landing wrote, and the
// directories that are empty without it.
func (c *checkout) removeLeftovers() error {
	for _, leftover := range c.leftovers {
		if err := removeIfPresent(filepath.Join(c.dir, leftover.path)); err != nil {
			return err
		}
	}
	for _, dir := range c.madeDirs {
		if err := removeEmpty(filepath.Join(c.dir, dir)); err != nil && !errors.Is(err, fs.ErrExist) { // a file of the user's is in it
			return err
		}
	}
	for _, leftover := range c.leftovers {
		for dir := path.Dir(leftover.path); dir != "."; dir = path.Dir(dir) {
			_ = os.Remove(filepath.Join(c.dir, dir)) // fails unless it is empty
		}
	}
	return nil
}

// missingFiles lists the changed paths that the draft has, and the work tree should but does not.
func (c *checkout) missingFiles(ctx context.Context, changes []change) (missing []string, err error) {
	index, err := c.readDraft(ctx, newObstacleSearch(c, changes).concerns)
	for _, ch := range changes {
		e := index[ch.path]
		if _, err := os.Lstat(filepath.Join(c.dir, ch.path)); errors.Is(err, fs.ErrNotExist) && e.isBlob() && e.version == ch.from && !e.unmerged && !e.skipWorktree {
			missing = append(missing, ch.path)
		}
	}
	return missing, err
}
