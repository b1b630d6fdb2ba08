package merge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/git"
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
	paths := make([]string, len(e.Paths))
	for i, path := range e.Paths {
		paths[i] = text.Path(path)
	}
	return fmt.Sprintf("landing would overwrite your files in %s: commit, stash or move %s", e.Dir, text.List(paths, 10))
}

// Land moves a branch, and the index and files of each checkout of it. It
// overwrites nothing that is uncommitted, and on a [*MovedError] or an
// [*ObstructedError] it has changed nothing.
//
// The order of writes is: lock the ref and the indexes, note the intent, write
// the files, replace the indexes, move the ref, drop the note. If that is cut
// short, the next Land of the branch finishes it first, unless the checkouts
// no longer hold any of it.
func (r *Repo) Land(ctx context.Context, opts LandOptions) error {
	dir := filepath.Join(r.git.CommonDir, "orch")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	lock, err := proc.WaitLock(ctx, filepath.Join(dir, "land.lock"))
	if err != nil {
		return err
	}
	defer lock.Unlock()

	l := landing{repo: r, lock: lock.File(), ref: git.BranchRef(opts.Branch), intent: r.intentPath(opts.Branch)}
	if err := l.finishInterrupted(ctx); err != nil {
		return err
	}
	return l.move(ctx, opts.From, opts.To)
}

// Landing reports whether a [Repo.Land] of branch is under way or was cut short.
// Then its checkouts may be locked, or half updated.
func (r *Repo) Landing(branch string) bool {
	_, err := os.Lstat(r.intentPath(branch))
	return !errors.Is(err, fs.ErrNotExist)
}

func (r *Repo) intentPath(branch string) string {
	name := sha256.Sum256([]byte(branch))
	return filepath.Join(r.git.CommonDir, "orch", "landing-"+hex.EncodeToString(name[:8]))
}

// landing is a call of Land that holds the repository's landing lock.
type landing struct {
	repo    *Repo
	lock    *os.File
	ref     string
	intent  string // the file that holds "from to" while a move is under way
	resumed bool   // files of this very move may already be in the checkouts
}

func (l landing) finishInterrupted(ctx context.Context) error {
	note, err := os.ReadFile(l.intent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := l.removeStaleLocks(ctx); err != nil {
		return err
	}
	if from, to, begun := strings.Cut(string(note), " "); begun {
		l.resumed = true
		err = l.move(ctx, from, to)
	}
	if _, moved := errors.AsType[*MovedError](err); err != nil && !moved {
		return err
	}
	return removeIfPresent(l.intent)
}

func (l landing) move(ctx context.Context, fromRev, toRev string) (err error) {
	from, err := l.repo.objects.Commit(ctx, fromRev)
	if err != nil {
		return err
	}
	to, err := l.repo.objects.Commit(ctx, toRev)
	if err != nil {
		return err
	}
	if arrived, err := l.checkTip(ctx, from.ID, to.ID); arrived || err != nil {
		return err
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
	transaction, err := l.lockRef(ctx, from.ID, to.ID)
	if err != nil {
		_, moved := l.checkTip(ctx, from.ID, to.ID)
		return cmp.Or(moved, err)
	}
	defer transaction.abort()

	checkouts, err := l.repo.checkoutsOf(ctx, l.ref)
	if err != nil {
		return err
	}
	for _, c := range checkouts {
		defer c.unlockIndex()
		if err := l.prepare(ctx, c, changes); err != nil {
			return err
		}
	}
	if l.resumed && !slices.ContainsFunc(checkouts, (*checkout).isBegun) {
		return nil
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
	return transaction.commit()
}

// checkTip fails unless the branch is at from or has arrived at to.
func (l landing) checkTip(ctx context.Context, from, to string) (arrived bool, err error) {
	tip, err := l.repo.objects.Commit(ctx, l.ref)
	if err == nil && tip.ID != from && tip.ID != to {
		err = &MovedError{Tip: tip.ID}
	}
	return tip.ID == to, err
}

// run runs a command that writes. Should orch die, it runs to its end, and the
// next landing waits for that.
func (l landing) run(ctx context.Context, command *git.Command) error {
	process, err := command.StartSheltered(ctx, l.lock)
	if err != nil {
		return err
	}
	return process.Wait()
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
