package worktree

import (
	"context"
	"errors"
	"fmt"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
)

// errCollected means that git gc took part of a commit as git commit made it.
var errCollected = errors.New("`git gc --prune=now` took the commit while it was made: run again once gc has ended")

// commitDespiteGC is [Worktree.commitThroughHooks], again if gc takes the commit.
// That one cannot be made in quarantine, since hooks put objects under refs.
func (w *Worktree) commitDespiteGC(ctx context.Context, plain Commit, opts CommitOptions) (commit Commit, refusal, err error) {
	const tries = 10
	for range tries {
		if commit, refusal, err = w.commitThroughHooks(ctx, plain, opts); !errors.Is(err, errCollected) {
			break
		}
		if err := w.returnTo(context.WithoutCancel(ctx), plain); err != nil {
			return Commit{}, nil, err
		}
	}
	return commit, refusal, err
}

// secureHead puts what git commit has made out of gc's reach, or returns errCollected.
func (w *Worktree) secureHead(ctx context.Context) error {
	s := w.slot
	head, err := s.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	err = s.quarantine.Secure(ctx, []string{head, "^" + s.Commit})
	if s.refusal(ctx, err) != nil {
		return fmt.Errorf("%w\n%w", errCollected, err)
	}
	return err
}

// returnTo leaves no trace of a commit that is gone.
func (w *Worktree) returnTo(ctx context.Context, plain Commit) error {
	s := w.slot
	if err := w.moveHead(ctx, plain.ID); err != nil {
		return err
	}
	logs := []string{"HEAD"}
	if s.Branch != "" {
		logs = append(logs, refname.Branch(s.Branch))
	}
	_ = s.git().DropStaleReflog(ctx, logs...) // there may be no log, and a stale entry only draws a warning
	return s.git().ReadTree(ctx, git.Overwrite, plain.Tree)
}
