package worktree

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/proc"
)

// HookError means that one of the repository's commit hooks refused.
type HookError struct {
	Output string // the end of what the hooks printed
	// OfMessage says that the files passed, and the message did not. See [Worktree.Reword].
	OfMessage bool
}

func (e *HookError) Error() string {
	return strings.TrimSuffix("a commit hook refused: "+e.Output, ": ")
}

// messageFile is where git puts the message, once the pre-commit hook has passed.
const messageFile = "COMMIT_EDITMSG"

// passHooks takes the commit that is checked out through the hooks, and leaves
// a clean checkout of the one that stands.
func (w *Worktree) passHooks(ctx context.Context, plain Commit, opts CommitOptions) (Commit, error) {
	w.refused = Commit{}
	commit, refusal, err := w.commitDespiteGC(ctx, plain, opts)
	if err != nil {
		return plain, err
	}
	if err := w.matchIndex(ctx); err != nil {
		return Commit{}, err
	}
	if refusal == nil {
		return commit, nil
	}
	if refusal.OfMessage {
		w.refused = commit
	}
	return commit, refusal
}

// commitThroughHooks has `git commit` make the commit again. If a hook refuses,
// the plain commit stands.
func (w *Worktree) commitThroughHooks(ctx context.Context, plain Commit, opts CommitOptions) (commit Commit, refusal *HookError, err error) {
	s := w.slot
	if err := w.moveHead(ctx, s.Commit); err != nil {
		return Commit{}, nil, err
	}
	failure, err := w.commitWithFixes(ctx, plain, opts)
	commit = plain
	switch {
	case err != nil:
		_ = w.moveHead(context.WithoutCancel(ctx), plain.ID)
		return Commit{}, nil, err
	case failure != nil && failure.ExitCode == 1:
		refusal = &HookError{Output: failure.Stderr, OfMessage: exists(s.gitPath(messageFile))}
	case failure != nil && strings.Contains(failure.Stderr, "nonexistent object"):
		return Commit{}, nil, errCollected
	case failure != nil:
		return Commit{}, nil, failure
	default:
		if err := w.secureHead(ctx); err != nil {
			return Commit{}, nil, err
		}
		if commit, err = w.readHookedCommit(ctx, opts.Message); err != nil {
			return Commit{}, nil, err
		}
	}
	return commit, refusal, w.replace(ctx, plain, commit)
}

// commitWithFixes does as a person would with a formatter's hook, which mends
// files and then refuses: it stages what that changed, and commits once more.
func (w *Worktree) commitWithFixes(ctx context.Context, plain Commit, opts CommitOptions) (failure *git.Error, err error) {
	s := w.slot
	if failure, err = w.runGitCommit(ctx, opts); err != nil {
		return nil, err
	}
	if failure == nil || failure.ExitCode != 1 || exists(s.gitPath(messageFile)) {
		return failure, nil
	}
	sn := &snapshot{w: w, maxFileSize: opts.MaxFileSize, trackedOnly: true}
	if err := sn.take(ctx); err != nil {
		return nil, err
	}
	if sn.problem != nil || sn.tree == plain.Tree {
		return failure, nil
	}
	// Git commit does not see the quarantine, which lets out only what a commit holds.
	fixed, err := s.commitToKeep(ctx, sn.tree, unfinishedMessage, s.Commit)
	if err != nil {
		return nil, err
	}
	if err := sn.place(); err != nil {
		return nil, err
	}
	if err := s.keepCommit(ctx, fixed, sync.OnceValue(s.promoteNext)); err != nil {
		return nil, err
	}
	return w.runGitCommit(ctx, opts)
}

// replace makes commit the task commit in the place of old, and the worktree's
// HEAD and index. The save ref keeps old too if their files differ.
func (w *Worktree) replace(ctx context.Context, old, commit Commit) error {
	s := w.slot
	if commit.Tree == old.Tree && w.savedAt == old.ID {
		w.superseded = old.ID
	}
	if err := w.keep(ctx, commit.ID); err != nil {
		return err
	}
	if err := s.placeBase(nextIndex); err != nil {
		return err
	}
	if err := s.next().ReadTree(ctx, git.IndexOnly, commit.Tree); err != nil {
		return err
	}
	if err := s.next().RefreshIndex(ctx); err != nil {
		return err
	}
	return w.install(ctx, commit.ID)
}

func (w *Worktree) moveHead(ctx context.Context, commit string) error {
	s := w.slot
	if s.Branch == "" {
		return s.setHead(ctx, "", commit)
	}
	return s.updateRefs(git.RefUpdate{Ref: refname.Branch(s.Branch), New: commit})
}

// runGitCommit commits one worktree at a time, since hooks may use the stash,
// which all worktrees share.
func (w *Worktree) runGitCommit(ctx context.Context, opts CommitOptions) (failure *git.Error, err error) {
	s := w.slot
	lock, err := proc.WaitLock(ctx, filepath.Join(s.pool.dir, "hooks.lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Unlock()
	here := git.At(s.dir).With(s.marker(), "GIT_EDITOR=:").With(opts.HookEnv...)
	hooksPath, copies, err := w.copyHooks()
	defer func() { _ = removeUnder(s.dir, copies...) }() // at worst, Release does it
	if err != nil {
		return nil, fmt.Errorf("copy the commit hooks: %w", err)
	}
	settings, err := s.checkoutSettings(ctx, here, hooksPath)
	if err != nil {
		return nil, err
	}
	err = here.WithConfig(settings...).CommitIndex(ctx, opts.Message, opts.StartHooks)
	failure, ran := errors.AsType[*git.Error](err)
	if err != nil && !ran {
		return nil, err
	}
	if err := w.strays.End(); err != nil {
		return nil, err
	}
	return failure, s.repairGitDir()
}

// checkoutSettings are those that make a commit here like one in the user's
// checkout. They are as few as can be, because hooks inherit them.
func (s *slot) checkoutSettings(ctx context.Context, here *git.Repo, hooksPath string) (settings []string, err error) {
	ours, err := here.Config(ctx)
	for key, value := range s.pool.config {
		section, _, _ := strings.Cut(key, ".")
		if ours[key] != value && slices.Contains([]string{"user", "author", "committer", "commit", "gpg", "hook"}, section) {
			settings = append(settings, key+"="+value)
		}
	}
	if hooksPath != "" {
		settings = append(settings, "core.hooksPath="+hooksPath)
	} else if dir := s.pool.config["core.hookspath"]; dir != "" && s.hooksDir() != ours["core.hookspath"] {
		settings = append(settings, "core.hooksPath="+s.hooksDir())
	}
	return settings, err
}

// readHookedCommit returns HEAD, or one commit of its tree if a hook made more.
func (w *Worktree) readHookedCommit(ctx context.Context, message string) (Commit, error) {
	s := w.slot
	objects := s.git().Objects()
	defer objects.Close()
	head, err := objects.Commit(ctx, "HEAD")
	if err != nil {
		return Commit{}, err
	}
	if head.Tree == w.commitTree || !slices.Equal(head.Parents, []string{s.Commit}) {
		return w.commitOf(ctx, head.Tree, message, s.pool.config.Signs())
	}
	return Commit{ID: head.ID, Tree: head.Tree}, nil
}

// errCollected means that git gc took part of a commit as git commit made it.
var errCollected = errors.New("`git gc --prune=now` took the commit while it was made: run again once gc has ended")

// commitDespiteGC is [Worktree.commitThroughHooks], again if gc takes the commit.
// That one cannot be made in quarantine, since hooks put objects under refs.
func (w *Worktree) commitDespiteGC(ctx context.Context, plain Commit, opts CommitOptions) (commit Commit, refusal *HookError, err error) {
	const tries = 10
	for range tries {
		commit, refusal, err = w.commitThroughHooks(ctx, plain, opts)
		if !errors.Is(err, errCollected) {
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
	// Given a bare id, a recent git passes over a commit that is missing.
	err = s.quarantine.Secure(ctx, []string{head + "^{commit}", "^" + s.Commit})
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
