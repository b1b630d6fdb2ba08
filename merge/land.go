package merge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// LandOptions describe one move of a branch.
type LandOptions struct {
	// Branch is a local branch's short name.
	Branch string
	// The branch moves to To if, and only if, it is at From. To need not
	// descend from From, so a landing can be taken back.
	From, To string
}

// MovedError means that the branch is not where the caller last saw it.
type MovedError struct{ Tip string }

func (e *MovedError) Error() string { return "the branch has moved to " + e.Tip }

// ObstructedError means that a checkout of the branch cannot follow it. Either
// Paths or Operation is set.
type ObstructedError struct {
	Dir       string   // the checkout
	Paths     []string // uncommitted, untracked or ignored files that landing would overwrite
	Operation string   // what is under way there, such as "rebase" or "merge"
}

func (e *ObstructedError) Error() string {
	if e.Operation != "" {
		return fmt.Sprintf("a %s is under way in %s: finish or abort it", e.Operation, e.Dir)
	}
	return fmt.Sprintf("landing would overwrite your files in %s: commit, stash or move %s", e.Dir, text.Paths(e.Paths, 10))
}

// Land moves a branch, and the index and files of each checkout of it. It
// overwrites nothing that is uncommitted, and on a [*MovedError] or an
// [*ObstructedError] it has changed nothing.
//
// The order of writes is: lock the ref and the indexes, note the intent, write
// the files, replace the indexes, move the ref, drop the note. If that fails,
// Land takes back what it wrote, as far as it can. If it is cut short, the next
// Land of the branch finishes it if that is the same move, and otherwise takes
// it back first: no work lands but what the caller asks for.
func (r *Repo) Land(ctx context.Context, opts LandOptions) error {
	l, err := r.lockLanding(ctx, opts.Branch)
	if err != nil {
		return err
	}
	defer l.lock.Unlock()
	from, err := r.objects.Commit(ctx, opts.From)
	if err != nil {
		return err
	}
	to, err := r.objects.Commit(ctx, opts.To)
	if err != nil {
		return err
	}
	if l.resumed, err = l.resume(ctx, from.ID, to.ID); err != nil {
		return err
	}
	err = l.move(ctx, from, to)
	if _, obstructed := errors.AsType[*ObstructedError](err); obstructed {
		return err
	}
	// After a move that has arrived, this at most drops the note.
	return cmp.Or(err, l.takeBack(context.WithoutCancel(ctx)))
}

// lockLanding waits for other landings. The caller must unlock.
func (r *Repo) lockLanding(ctx context.Context, branch string) (landing, error) {
	dir := filepath.Join(r.git.CommonDir, "orch")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return landing{}, err
	}
	lock, err := proc.WaitLock(ctx, filepath.Join(dir, "land.lock"))
	return landing{repo: r, lock: lock, ref: refname.Branch(branch), intent: r.intentPath(branch)}, err
}

// Landing reports whether a [Repo.Land] of branch is under way or was cut short.
// Then its checkouts may be locked, or half updated.
func (r *Repo) Landing(branch string) bool {
	_, err := os.Lstat(r.intentPath(branch))
	return !errors.Is(err, fs.ErrNotExist)
}

func (r *Repo) intentPath(branch string) string {
	name := sha256.Sum256([]byte(branch))
	return filepath.Join(r.git.CommonDir, "orch", fmt.Sprintf("landing-%x", name[:8]))
}

// landing is a call of Land that holds the repository's landing lock.
type landing struct {
	repo    *Repo
	lock    *proc.Lock
	ref     string
	intent  string // the file that holds "from to" while a move is under way
	resumed bool   // files of this very move may already be in the checkouts
}

// resume deals with a move that was cut short, and reports whether it is the one
// that is asked for.
func (l landing) resume(ctx context.Context, from, to string) (resumed bool, err error) {
	if err := l.removeStaleLocks(ctx); err != nil {
		return false, err
	}
	begunFrom, begunTo, err := l.begun()
	if err != nil {
		return false, err
	}
	if begunFrom == from && begunTo == to {
		return true, nil
	}
	return false, l.takeBack(ctx)
}

func (l landing) move(ctx context.Context, from, to git.Commit) (err error) {
	if arrived, err := l.checkTip(ctx, from.ID, to.ID); err != nil {
		return err
	} else if arrived {
		return nil
	}
	changes, err := l.repo.diff(ctx, from.Tree, to.Tree)
	if err != nil {
		return err
	}

	// An empty note says only that locks may be left behind.
	begun := l.resumed
	if !begun {
		if err := os.WriteFile(l.intent, nil, 0o666); err != nil {
			return err
		}
	}
	defer func() {
		if err == nil || !begun {
			err = cmp.Or(err, removeIfPresent(l.intent))
		}
	}()
	commit, abort, err := l.writer(l.repo.git).LockRefs(ctx, "orch: land", git.RefUpdate{Ref: l.ref, New: to.ID, Old: from.ID})
	if err != nil {
		_, moved := l.checkTip(ctx, from.ID, to.ID)
		return cmp.Or(moved, err)
	}
	defer abort()

	checkouts, err := l.checkouts(ctx)
	if err != nil {
		return err
	}
	for _, c := range checkouts {
		defer c.unlockIndex()
		if err := l.prepare(ctx, c, changes); err != nil {
			return err
		}
	}
	if len(checkouts) > 0 {
		if err := atomicfile.WriteDurably(l.intent, []byte(from.ID+" "+to.ID), 0o666); err != nil {
			return err
		}
		begun = true
	}
	for _, c := range checkouts {
		if err := l.follow(context.WithoutCancel(ctx), c, from.ID, to.ID); err != nil {
			return fmt.Errorf("update %s: %w", c.dir, err)
		}
	}
	return commit()
}

// checkTip fails unless the branch is at from or has arrived at to.
func (l landing) checkTip(ctx context.Context, from, to string) (arrived bool, err error) {
	tip, err := l.repo.objects.Commit(ctx, l.ref)
	if err == nil && tip.ID != from && tip.ID != to {
		err = &MovedError{Tip: tip.ID}
	}
	return tip.ID == to, err
}

// writer returns repo for commands that write. Should orch die, they run to
// their end, and the next landing waits for that. The hooks let them through.
func (l landing) writer(repo *git.Repo) *git.Repo {
	return repo.Sheltered(l.lock.File()).With("ORCH_GUARD=off")
}

func removeIfPresent(path string) error { return ignoreMissing(os.Remove(path)) }

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
