package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/proc"
)

// recoverListed goes by git's list of worktrees, which outlasts a pool and a
// change of its root. It settles those that are gone along with their records,
// and those in this repository's pools under other roots.
func (p *Pool) recoverListed(ctx context.Context) error {
	seen := []string{p.dir}
	entries, _ := os.ReadDir(filepath.Join(p.repo.CommonDir, "worktrees"))
	for _, entry := range entries {
		id, named := strings.CutPrefix(entry.Name(), "orch-")
		if !named || !isSlotID(id) {
			continue
		}
		s := p.slotAt(id)
		link, _ := os.ReadFile(s.gitPath("gitdir"))
		s.dir = filepath.Dir(strings.TrimSuffix(string(link), "\n"))
		var err error
		switch home := filepath.Dir(s.dir); {
		case filepath.Base(s.dir) != id || filepath.Base(home) != filepath.Base(p.dir):
			// A person has moved it, or this is a copy of the repository that it belongs to.
		case !exists(s.dir) && !exists(s.dir+recordSuffix):
			err = s.recoverLost(ctx)
		case !slices.Contains(seen, home):
			seen = append(seen, home)
			err = p.at(home).recoverSlots(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// at returns the pool in dir, for recovery alone. It needs no closing.
func (p *Pool) at(dir string) *Pool {
	return &Pool{opts: p.opts, repo: p.repo, config: p.config, dir: dir, refs: p.refs, inMemory: func() bool { return isInMemory(dir) }}
}

// recoverLost deals with a worktree of which only the git directory is left. It
// keeps what was committed or staged there, and frees the branch.
func (s *slot) recoverLost(ctx context.Context) error {
	lock, err := proc.WaitLock(ctx, s.gitPath("commondir"))
	if err != nil {
		return ignoreMissing(err)
	}
	defer lock.Unlock()
	if !exists(s.gitDir) { // another process was quicker
		return nil
	}
	if err := proc.Adopt(s.marker(), s.dir).End(); err != nil {
		return err
	}
	if err := s.rescueGitDir(ctx); err != nil {
		return err
	}
	return s.removeGitDir()
}

// rescueGitDir gives a ref to the commits and the staged files that have no
// other, in a worktree whose directory is gone.
func (s *slot) rescueGitDir(ctx context.Context) error {
	s.repo = git.At(s.pool.repo.CommonDir).With("GIT_DIR=" + s.gitDir)
	if err := errors.Join(s.repairGitDir(), s.quarantine.Open()); err != nil {
		return err
	}
	defer s.quarantine.Close()
	commits, _ := s.visited(ctx) // HEAD may be unborn
	head, _ := s.repo.ResolveCommit(ctx, "HEAD")
	commits = append(commits, strings.Fields(head)...)
	if index := stampOf(s.gitPath("index")); head != "" && index.Size > 0 && index != stampOf(s.gitPath(baseIndex)) {
		// An index with conflicts gives no tree, and holds only what commits do.
		tree, _ := s.git().WriteTree(ctx)
		if committed, _ := s.pool.treeOf(ctx, head); tree != "" && tree != committed {
			staged, err := s.commitToKeep(ctx, tree, unfinishedMessage, head)
			if err != nil {
				return err
			}
			commits = append(commits, staged)
		}
	}
	if len(commits) == 0 {
		return ctx.Err()
	}
	unheld, err := s.git().Commits(ctx, git.Walk{From: commits, NotRefs: []string{refname.All + "*"}})
	if err != nil {
		return err
	}
	if len(unheld) == 0 {
		return nil
	}
	tips, err := s.git().Independent(ctx, unheld...)
	if err != nil {
		return err
	}
	var updates []git.RefUpdate
	for _, tip := range tips {
		updates = append(updates, git.RefUpdate{Ref: refname.Rescued + tip, New: tip})
	}
	return s.quarantine.Keep(ctx, []string{commits[len(commits)-1] + "^!"}, func() error { return s.pool.refs.Update(updates...) })
}
