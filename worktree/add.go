package worktree

import (
	"context"
	"path/filepath"

	"github.com/orch/orch/internal/git"
)

// Add checks a branch of the repository at repoDir out in a new worktree, which is
// for a person and no part of a pool. Unlike `git worktree add`, it works with git-crypt.
func Add(ctx context.Context, repoDir, dir, branch string) error {
	repo, err := git.Open(ctx, repoDir)
	if err != nil {
		return err
	}
	encrypted := isDir(filepath.Join(repo.GitDir, cryptName)) || isDir(filepath.Join(repo.CommonDir, cryptName))
	if !encrypted {
		return repo.AddWorktree(ctx, dir, branch)
	}
	if err := repo.AddEmptyWorktree(ctx, dir, branch); err != nil {
		return err
	}
	added, err := git.Open(ctx, dir)
	if err != nil {
		return err
	}
	if err := linkKeys(added.GitDir, repo); err != nil {
		return err
	}
	return added.ReadTree(ctx, git.Overwrite, "HEAD")
}
