package guard

import (
	"context"

	"github.com/orch/orch/internal/git"
)

// DefaultBranch returns the name of the repository's default branch, or "" if it cannot tell.
func DefaultBranch(ctx context.Context, repo *git.Repo) (string, error) {
	g, err := open(ctx, repo)
	if err != nil {
		return "", err
	}
	defer g.close()
	return g.defaultBranch.name(), nil
}
