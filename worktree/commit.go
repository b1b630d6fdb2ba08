package worktree

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// CommitOptions configure the task commit.
type CommitOptions struct {
	Message string
	// MaxFileSize is the size in bytes of the largest file that may be added;
	// 0 means any. Files that Git LFS stores are exempt.
	MaxFileSize int64
	SkipHooks   bool
	// HookEnv holds KEY=VALUE pairs for the hooks.
	HookEnv []string
	// StartHooks, if given, stands in for [exec.Cmd.Start] for the `git commit`
	// that runs the hooks, such as to put it in a sandbox.
	StartHooks func(*exec.Cmd) error
	// Last says that nothing more will run in the worktree, so Commit need not
	// leave it a clean checkout.
	Last bool
}

// Commit is a task commit.
type Commit struct {
	ID, Tree string
	// Empty says that nothing changed. Then ID is the lease's Commit.
	Empty bool
}

// Commit ends the processes that the worker left running, and makes one commit
// on the lease's Commit of all that it left, committed or not. The commit goes
// through the repository's hooks, and is signed if the repository signs. If
// they change files and refuse, it goes through them once more, with those changes.
// Branch points at it, and SaveRef keeps it and the worker's own commits.
//
// Afterwards the worktree is a clean checkout of the commit, plus ignored and
// prepared files, and whatever is written there is discarded.
//
// The error may be an [*UncommittableError], or a [*HookError], which comes
// with the commit as it was before the hooks. So does the end of ctx, which
// stops the hooks but not the saving.
func (w *Worktree) Commit(ctx context.Context, opts CommitOptions) (Commit, error) {
	s := w.slot
	if w.released || s.Saved {
		return Commit{}, errors.New("the lease is read-only, released, or has its commit already")
	}
	if err := w.strays.End(); err != nil {
		return Commit{}, err
	}
	sn := &snapshot{w: w, maxFileSize: opts.MaxFileSize}
	if err := w.save(context.WithoutCancel(ctx), sn); err != nil {
		return Commit{}, err
	}
	if sn.problem != nil {
		return Commit{}, sn.problem
	}
	w.committed = sn.index
	return w.commitSnapshot(ctx, sn, opts)
}

func (w *Worktree) commitSnapshot(ctx context.Context, sn *snapshot, opts CommitOptions) (Commit, error) {
	s := w.slot
	commit, err := w.commitOf(context.WithoutCancel(ctx), sn.tree, opts.Message, s.pool.config.Signs())
	if err != nil {
		return Commit{}, err
	}
	// The work is safe before a hook gets at it.
	if err := w.keep(context.WithoutCancel(ctx), commit.ID); err != nil {
		return Commit{}, err
	}
	hooked := !opts.SkipHooks && !commit.Empty && w.hasCommitHooks()
	if opts.Last && !hooked {
		s.Saved = true
		return commit, s.write()
	}
	if err := sn.place(); err != nil {
		return Commit{}, err
	}
	if err := w.install(context.WithoutCancel(ctx), commit.ID); err != nil {
		return Commit{}, err
	}
	if sn.hidden {
		if err := w.matchIndex(ctx); err != nil {
			return Commit{}, err
		}
	}
	if !hooked {
		return commit, nil
	}
	return w.passHooks(ctx, commit, opts)
}

// Reword is [Worktree.Commit] once more, with the same files and another message,
// after a hook has refused the message. What was written since is discarded.
func (w *Worktree) Reword(ctx context.Context, opts CommitOptions) (Commit, error) {
	s, refused := w.slot, w.refused
	if w.released || refused.ID == "" {
		return Commit{}, errors.New("no hook has refused a message of this lease")
	}
	if err := errors.Join(w.strays.End(), s.repairGitDir()); err != nil {
		return refused, err
	}
	lasting := context.WithoutCancel(ctx)
	plain, err := w.commitOf(lasting, refused.Tree, opts.Message, s.pool.config.Signs())
	if err != nil {
		return refused, err
	}
	if err := errors.Join(w.replace(lasting, refused, plain), w.matchIndex(lasting)); err != nil {
		return refused, err
	}
	return w.passHooks(ctx, plain, opts)
}

// OwnMessages returns the messages of the commits that the worker has made on the
// way to its HEAD, oldest first. It leaves out merges, and what others holds.
func (w *Worktree) OwnMessages(ctx context.Context, others string) []string {
	s := w.slot
	if !s.owned() || !s.gitTouched(ctx, s.Branch) {
		return nil
	}
	own := git.Walk{From: []string{"HEAD"}, Not: []string{s.Commit, others}, FirstParent: true, NoMerges: true, OldestFirst: true}
	log, _ := s.git().Log(ctx, own) // a HEAD that git cannot read has none
	return text.Each(log, func(entry git.LogEntry) string { return entry.Message })
}

// commitOf writes the commit in the user's checkout, whose settings say who
// commits and signs.
func (w *Worktree) commitOf(ctx context.Context, tree, message string, sign bool) (Commit, error) {
	s := w.slot
	if tree == w.commitTree {
		return Commit{ID: s.Commit, Tree: tree, Empty: true}, nil
	}
	id, err := s.commits.Write(ctx, git.NewCommit{Tree: tree, Parents: []string{s.Commit}, Message: message, Sign: sign}, s.pool.config)
	if err != nil {
		return Commit{}, err
	}
	s.pool.trees.Store(id, tree)
	return Commit{ID: id, Tree: tree}, nil
}

// install makes the saved snapshot the worktree's HEAD and index.
func (w *Worktree) install(ctx context.Context, commit string) error {
	s := w.slot
	s.Saved = true
	if err := s.write(); err != nil {
		return err
	}
	if err := s.promoteNext(); err != nil {
		return err
	}
	return s.resetGitDir(ctx, s.Branch, commit, "modules", setupDir)
}

// matchIndex undoes what happened to the files since they were committed.
func (w *Worktree) matchIndex(ctx context.Context) error {
	s := w.slot
	index, err := s.readIndex("index")
	if err != nil {
		return err
	}
	w.committed = index
	d, err := s.scanner(index, stampOf(s.gitPath("index"))).all()
	if err != nil {
		return err
	}
	var added []string
	if len(d.extra) > 0 {
		if added, err = unignored(ctx, s.git(), d.extra); err != nil {
			return err
		}
	}
	if err := removeUnder(s.dir, slices.DeleteFunc(added, w.isPrepared)...); err != nil {
		return err
	}
	stale := slices.DeleteFunc(d.tracked(), func(path string) bool {
		entry, _ := index.Find(path)
		return entry.Mode == filemode.Submodule || entry.SkipWorktree || w.isPrepared(path)
	})
	return s.git().CheckOut(ctx, true, stale)
}

// TrackedChanges ends the processes that the worker left running, and lists the
// tracked files that it changed, and any file in a commit that it made.
func (w *Worktree) TrackedChanges(ctx context.Context) ([]string, error) {
	if w.released {
		return nil, errors.New("the lease is released")
	}
	if err := w.strays.End(); err != nil {
		return nil, err
	}
	return w.TrackedChangesSoFar(ctx)
}

// TrackedChangesSoFar is [Worktree.TrackedChanges], but ends no process.
func (w *Worktree) TrackedChangesSoFar(ctx context.Context) ([]string, error) {
	s := w.slot
	sn := &snapshot{w: w, trackedOnly: true}
	if err := sn.take(ctx); err != nil {
		return nil, err
	}
	changed := pathSet{}
	if sn.problem != nil && (sn.problem.Cause != causeNested || !s.owned()) {
		changed = newPathSet(sn.problem.Paths)
	}
	if sn.tree != s.Tree {
		changes, err := s.diffTrees(ctx, s.Tree, sn.tree)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			if c.Old.Mode != filemode.Empty {
				changed[c.New.Path] = true
			}
		}
	}
	if err := removeAll(s.gitPath(nextIndex)); err != nil {
		return nil, err
	}
	err := w.addCommitted(ctx, changed)
	return slices.Sorted(maps.Keys(changed)), err
}

func (w *Worktree) addCommitted(ctx context.Context, changed pathSet) error {
	s := w.slot
	if !s.owned() || !s.gitTouched(ctx, s.Branch) {
		return nil
	}
	head, err := s.repo.ResolveCommit(ctx, "HEAD")
	if errors.Is(err, git.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	changes, err := s.diffTrees(ctx, s.Commit, head)
	for _, c := range changes {
		changed[c.New.Path] = true
	}
	return err
}
