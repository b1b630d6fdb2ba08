package local

import (
	"context"
	"errors"
	"slices"

	"github.com/orch/orch/internal/confine"
	"github.com/orch/orch/internal/plan"
)

// installingHooks runs setUp so that the hooks which it installs serve this
// worktree alone: for orch's commit, and for the worker's own.
func (e *execution) installingHooks(ctx context.Context, setUp func() error) error {
	env := e.env
	err := e.tree.InstallHooks(ctx, func(hooksDir string) error {
		if e.job.Plan.Sandbox == plan.SandboxOff {
			return setUp()
		}
		guarded, undo, err := e.guard.ForSetup(hooksDir)
		if err != nil {
			return err
		}
		e.env = slices.Concat(env, guarded)
		return errors.Join(setUp(), undo())
	})
	e.env = slices.Concat(env, confine.SetupHooksEnv(e.tree.SetupHooks()))
	return err
}
