package agent

import (
	"context"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// allowedWrites returns what says whether a write to a path would pass the scope
// gate, which never sees a file that git ignores.
func (inv *invocation) allowedWrites(ctx context.Context) (func(path string) bool, error) {
	writable, err := scope.New(inv.Job.Worker.AllowedArtifacts, inv.Job.Worker.ForbiddenArtifacts)
	if err != nil {
		return nil, err
	}
	// Not the worktree's own git directory, which the agent can change.
	repo := inv.runner.repo.In(inv.Dir).With("GIT_DIR="+inv.runner.repo.CommonDir, "GIT_WORK_TREE="+inv.Dir)
	return func(path string) bool {
		if writable.Allows(path) {
			return true
		}
		ignored, _ := repo.Ignores(ctx, path) // what git cannot tell is not ignored
		return ignored
	}, nil
}

// noteStrays tells the person of refused writes, which no diff shows.
func (inv *invocation) noteStrays(paths []string) {
	for _, path := range paths {
		inv.notef("%s was kept from writing %s, which is out of its scope; `orch allow %[1]s PATH` widens that", inv.name(), text.Path(path))
	}
}
