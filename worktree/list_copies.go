package worktree

import (
	"context"

	"github.com/orch/orch/internal/git"
)

// ListCopies returns the files of repo's checkout that a pool with the given
// [Options.Copy] puts in each worktree.
func ListCopies(ctx context.Context, repo *git.Repo, patterns []string) ([]string, error) {
	return (&Pool{repo: repo, opts: Options{Copy: patterns}}).listCopies(ctx)
}
