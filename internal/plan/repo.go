package plan

import (
	"cmp"
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
)

// In returns the options that load the plan of repo.
func In(ctx context.Context, repo *git.Repo) LoadOptions {
	return LoadOptions{Root: cmp.Or(repo.Top, repo.CommonDir), Tracked: func() ([]string, error) { return repo.Tracked(ctx) }}
}

// LoadTarget returns the configuration of repo, and the branch that a generated
// plan lands on: the named one, the configured one or the current one, if any.
func LoadTarget(ctx context.Context, repo *git.Repo, named string) (config *Plan, target string, err error) {
	if config, err = LoadConfig(In(ctx, repo).Root); err != nil {
		return nil, "", err
	}
	if target = cmp.Or(refname.Short(named), config.Target); target == "" {
		target, err = repo.CurrentBranch(ctx)
	}
	return config, target, err
}
