package attempt

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/worktree"
)

func (a *attempt) enterToWrite(ctx context.Context) error {
	files, err := a.carriedTree(ctx)
	if err != nil {
		return err
	}
	writable, err := scope.New(a.job.Worker.AllowedArtifacts, a.job.Worker.ForbiddenArtifacts)
	if err != nil {
		return err
	}
	a.given = cmp.Or(files, a.job.Start)
	return a.enter(ctx, worktree.LeaseOptions{
		Commit: a.job.Start, Branch: a.job.Branch, SaveRef: a.job.SaveRef(), Tree: files,
		InScope: writable.Allows,
	})
}

func (a *attempt) enterToRead(ctx context.Context) error {
	pristine := a.job.Kind == job.Validate || a.job.Worker.Archetype == archetypes.Validator
	return a.enter(ctx, worktree.LeaseOptions{Commit: a.job.Start, Pristine: pristine})
}

func (a *attempt) enterToVerify(ctx context.Context) error {
	if len(a.job.Worker.Verification) == 0 {
		return nil
	}
	return a.enter(ctx, worktree.LeaseOptions{Commit: a.result.Commit})
}

// enter leases a worktree and runs the setup commands in it.
func (a *attempt) enter(ctx context.Context, lease worktree.LeaseOptions) error {
	port, release, err := proc.ReservePorts(portsDir())
	if err != nil {
		return err
	}
	a.releasePorts = release
	if lease.Reminder, err = a.reminder(port); err != nil {
		return err
	}
	tree, err := a.pool.Lease(ctx, lease)
	if checkout, ok := errors.AsType[*worktree.CheckoutError](err); ok {
		a.fail(job.ReasonSetup, "%v", checkout)
		return nil
	} else if err != nil {
		return err
	}
	a.tree, a.dir = tree, tree.Dir()
	a.env = slices.Concat(a.env, tree.Env(), placeVariables(a.dir, port))

	setup := a.job.Plan.Worktrees.Setup
	if len(setup) == 0 {
		return nil
	}
	checks, err := a.runCommands(ctx, setup, "")
	if failure := describeFailure(checks); failure != "" {
		a.fail(job.ReasonSetup, "setup %s", failure)
	}
	// Also after a failure, or what setup left would be saved as the worker's.
	return errors.Join(err, tree.MarkPrepared(context.WithoutCancel(ctx)))
}

// leave runs the teardown commands and gives the worktree back, whatever has happened.
func (a *attempt) leave(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if a.releasePorts != nil {
		defer a.releasePorts()
	}
	if a.tree == nil {
		return nil
	}
	return errors.Join(a.tearDown(ctx), a.tree.Release(ctx))
}
