package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
)

// maxSavedFileSize bounds the files that are saved without a task commit. A
// worktree with a larger one is set aside.
const maxSavedFileSize = 100 << 20

const unfinishedMessage = "Save unfinished work\n"

// saveAll saves the work of a lease that ends without a task commit.
func (w *Worktree) saveAll(ctx context.Context) error {
	sn := &snapshot{w: w, maxFileSize: maxSavedFileSize}
	if err := w.save(ctx, sn); err != nil {
		return err
	}
	if sn.problem != nil {
		return nil //nolint:nilerr // save has kept what it could, and set the worktree aside
	}
	if err := w.keepUnfinished(ctx, sn.tree); err != nil {
		return err
	}
	w.slot.Saved = true
	return w.slot.write()
}

// save takes the snapshot. If it has a problem, save keeps as much as a commit
// can hold, and marks the worktree to be set aside.
func (w *Worktree) save(ctx context.Context, sn *snapshot) error {
	if err := sn.take(ctx); err != nil {
		return err
	}
	if sn.problem == nil {
		return nil
	}
	// Git cannot run in a directory that is gone.
	if exists(w.slot.dir) {
		if err := w.slot.repairGitDir(); err != nil {
			return err
		}
		if err := w.keepUnfinished(ctx, sn.tree); err != nil {
			return err
		}
		if err := sn.keepPlainTextOffBranch(ctx); err != nil {
			return err
		}
	}
	return w.slot.setState(aside)
}

func (w *Worktree) keepUnfinished(ctx context.Context, tree string) (err error) {
	s := w.slot
	commit := s.Commit
	if tree != w.commitTree {
		if commit, err = s.commitToKeep(ctx, tree, unfinishedMessage, s.Commit); err != nil {
			return err
		}
	}
	tips, err := w.tips(ctx, commit)
	if err == nil && !slices.Equal(tips, []string{s.Commit}) {
		return w.keepTips(ctx, tips)
	}
	return err
}

// commitToKeep writes a commit that only keeps work and never lands, so a
// signer that fails or a missing identity does not stop it.
func (s *slot) commitToKeep(ctx context.Context, tree, message string, parents ...string) (string, error) {
	repo := s.quarantine.Repo()
	commit := git.NewCommit{Tree: tree, Parents: parents, Message: message, Sign: s.pool.config.Signs()}
	if id, err := repo.CommitTree(ctx, commit); err == nil {
		return id, nil
	}
	commit.Sign = false
	return repo.With(anonymous()...).CommitTree(ctx, commit)
}

// anonymous is the environment for a commit that needs no identity of the user's.
func anonymous() []string {
	return []string{"GIT_AUTHOR_NAME=orch", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=orch", "GIT_COMMITTER_EMAIL="}
}

// keep points the branch at commit, and the save ref at it or at a commit that
// also holds the worker's own.
func (w *Worktree) keep(ctx context.Context, commit string) error {
	s := w.slot
	if err := w.dropTakenBranch(ctx); err != nil {
		return err
	}
	updates := []git.RefUpdate{{Ref: s.Save, New: commit, Old: s.pool.zeroID()}}
	if s.Branch != "" {
		updates = slices.Insert(updates, 0, git.RefUpdate{Ref: refname.Branch(s.Branch), New: commit, Old: s.Commit})
	}
	if w.savedAt == "" && !s.gitTouched(ctx, s.Branch) {
		// This fails unless both refs are as the lease left them.
		if s.keepCommit(ctx, commit, func() error { return s.pool.refs.Update(updates...) }) == nil {
			w.savedAt = commit
			return nil
		}
	}
	tips, err := w.tips(ctx, commit)
	if err != nil {
		return err
	}
	if err := w.keepTips(ctx, tips); err != nil {
		return err
	}
	if s.Branch == "" {
		return nil
	}
	return s.updateRefs(git.RefUpdate{Ref: refname.Branch(s.Branch), New: commit})
}

// dropTakenBranch gives the branch up if another worktree has it checked out.
func (w *Worktree) dropTakenBranch(ctx context.Context) error {
	s := w.slot
	if s.Branch == "" {
		return nil
	}
	checkouts, err := s.pool.repo.CheckoutsOf(ctx, refname.Branch(s.Branch))
	if slices.ContainsFunc(checkouts, func(c *git.Repo) bool { return c.GitDir != s.gitDir }) {
		s.Branch = ""
	}
	return err
}

// tips returns commit, followed by the fewest others from which all that the
// worker committed, and all that the refs of the lease hold, is reachable.
func (w *Worktree) tips(ctx context.Context, commit string) ([]string, error) {
	s := w.slot
	if _, err := s.repo.ResolveCommit(ctx, "HEAD"); errors.Is(err, git.ErrNotFound) {
		if err := s.setHead(ctx, "", s.Commit); err != nil { // an unborn HEAD hides its reflog
			return nil, err
		}
	}
	revs, err := s.visited(ctx)
	if err != nil {
		return nil, err
	}
	revs = append(revs, "HEAD", "MERGE_AUTOSTASH", s.Save)
	if s.Branch != "" {
		revs = append(revs, refname.Branch(s.Branch))
	}
	held, err := s.git().Commits(ctx, git.Walk{From: revs, FromRefs: []string{refname.Worktree + "*"}, TipsOnly: true, IgnoreMissing: true})
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(held, func(id string) bool { return id == commit || id == s.Commit || id == w.superseded })
	if len(others) == 0 {
		return []string{commit}, nil
	}
	independent, err := s.git().Independent(ctx, append(others, commit)...)
	tips := newPathSet(independent)
	delete(tips, commit)
	return append([]string{commit}, slices.Sorted(maps.Keys(tips))...), err
}

// visited lists the commits that HEAD has been at.
func (s *slot) visited(ctx context.Context) ([]string, error) {
	entries, err := s.git().Reflog(ctx, "HEAD", 0)
	return text.Each(entries, func(entry git.ReflogEntry) string { return entry.Commit }), err
}

// keepTips points the save ref at the only tip, or at a commit that has the
// first one's files and all of them as parents.
func (w *Worktree) keepTips(ctx context.Context, tips []string) (err error) {
	s, keeper := w.slot, tips[0]
	if len(tips) > 1 {
		if keeper, err = s.commitToKeep(ctx, tips[0]+"^{tree}", "Keep all commits of an attempt\n", tips...); err != nil {
			return err
		}
	}
	if err := s.keepCommit(ctx, keeper, func() error { return s.updateRefs(git.RefUpdate{Ref: s.Save, New: keeper}) }); err != nil {
		return err
	}
	w.savedAt = keeper
	return nil
}

// keepCommit brings what commit adds to the lease's out of quarantine, for setRefs.
func (s *slot) keepCommit(ctx context.Context, commit string, setRefs func() error) error {
	return s.quarantine.Keep(ctx, []string{commit, "^" + s.Commit}, setRefs)
}

// claimBranch sets the branch to the lease's commit. What it held before is
// saved, unless another ref has it.
func (w *Worktree) claimBranch(ctx context.Context) error {
	s := w.slot
	ref := refname.Branch(s.Branch)
	if s.Branch == "" || s.pool.refs.Update(git.RefUpdate{Ref: ref, New: s.Commit, Old: s.pool.zeroID()}) == nil {
		return nil
	}
	old, err := s.pool.repo.ResolveCommit(ctx, ref)
	if errors.Is(err, git.ErrNotFound) || old == s.Commit {
		return s.updateRefs(git.RefUpdate{Ref: ref, New: s.Commit})
	} else if err != nil {
		return err
	}
	updates, err := s.pool.repo.WithRescue(ctx, git.RefUpdate{Ref: ref, New: s.Commit, Old: old})
	if err != nil {
		return err
	}
	return s.updateRefs(updates...)
}

// updateRefs gets past the lock files that a killed git left on the lease's
// refs. Git has waited long enough for a live one to let go.
func (s *slot) updateRefs(updates ...git.RefUpdate) error {
	if s.pool.refs.Update(updates...) == nil {
		return nil
	}
	s.removeRefLocks()
	return s.pool.refs.Update(updates...)
}

func (s *slot) removeRefLocks() {
	for _, ref := range []string{s.Save, refname.Branch(s.Branch)} {
		if strings.HasPrefix(ref, refname.All) && !strings.HasSuffix(ref, "/") && filepath.IsLocal(ref) {
			_ = os.Remove(filepath.Join(s.pool.repo.CommonDir, ref+".lock"))
		}
	}
}

// gitTouched reports whether a git command may have changed the worktree's
// state since HEAD was set to branch, or detached.
func (s *slot) gitTouched(ctx context.Context, branch string) bool {
	ours := []string{nextIndex, setupDir}
	if s.pool.reftable() {
		ours = append(ours, "refs", "reftable")
	}
	extras, err := s.gitDirExtras(ours...)
	if fresh := err == nil && len(extras) == 0 && stampOf(s.gitPath("index")) == s.Index; !fresh {
		return true
	}
	if !s.pool.reftable() {
		return !hasContent(s.gitPath("HEAD"), headContent(branch, s.Commit))
	}
	head, _ := s.repo.ResolveCommit(ctx, "HEAD")
	current, _ := s.git().CurrentBranch(ctx)
	visited, err := s.visited(ctx)
	unmoved := err == nil && head == s.Commit && current == branch && len(visited) == 0
	return !unmoved
}
