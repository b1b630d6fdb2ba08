package local

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/agent"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/proc/confine"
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
	var roots []string
	if a.job.Worker.Run != "" { // next to an agent, a look at every file costs nothing worth saving
		roots = writable.Roots()
	}
	a.given = cmp.Or(files, a.job.Start)
	return a.enter(ctx, worktree.LeaseOptions{
		Commit: a.job.Start, Branch: a.job.Branch, SaveRef: a.job.SaveRef(), Tree: files,
		InScope: writable.Allows, Writable: roots, WillBeChecked: len(a.job.Worker.Verification) > 0,
	})
}

func (a *attempt) enterToRead(ctx context.Context) error {
	pristine := a.job.Kind == job.Validate || a.job.Kind == job.Verify || a.job.Worker.Archetype == archetypes.Validator
	lease := worktree.LeaseOptions{Commit: a.job.Start, Pristine: pristine}
	if a.job.Kind == job.Work { // it may write a report
		lease.SaveRef = a.job.SaveRef()
	}
	return a.enter(ctx, lease)
}

// enterToVerify sets a worktree up anew from the result's commit, so that it
// holds nothing else of the worker's.
func (a *attempt) enterToVerify(ctx context.Context) error {
	if len(a.job.Worker.Verification) == 0 {
		return nil
	}
	if err := a.leave(ctx); err != nil {
		return err
	}
	return a.enter(ctx, worktree.LeaseOptions{Commit: a.result.Commit, Pristine: true})
}

// enter leases a worktree and runs the setup commands in it.
func (a *attempt) enter(ctx context.Context, lease worktree.LeaseOptions) error {
	if err := a.refuseEnclosedPool(); err != nil {
		return err
	}
	port, release, err := proc.ReservePorts(portsDir())
	if err != nil {
		return err
	}
	a.releasePorts = release
	if lease.Reminder, err = a.reminder(port); err != nil {
		return err
	}
	lease.Target = a.job.Target
	tree, err := a.pool.Lease(ctx, lease)
	if checkout, ok := errors.AsType[*worktree.CheckoutError](err); ok {
		a.fail(job.ReasonSetup, "%v", checkout)
		return nil
	} else if err != nil {
		return err
	}
	a.dir, a.outerEnv = tree.Dir(), a.env
	a.env = slices.Concat(a.env, tree.Env(), placeVariables(a.dir, port))
	if err := a.confine(); err != nil {
		return errors.Join(err, tree.Release(ctx)) // with no teardown, which nothing would confine
	}
	a.tree = tree
	setUp := func(ctx context.Context) error { return a.setUp(ctx, lease) }
	if lease.Pristine {
		return a.do(ctx, a.redirect, setUp, tree.MarkSetUp, a.undoSetupEdits, a.refuseWaysBack)
	}
	return a.do(ctx, a.redirect, setUp, tree.MarkSetUp, a.refuseWaysBack)
}

func (a *attempt) undoSetupEdits(ctx context.Context) (err error) {
	a.restored, err = a.tree.RestoreTracked(ctx)
	return err
}

func (a *attempt) setUp(ctx context.Context, lease worktree.LeaseOptions) error {
	setup := a.job.Plan.Worktrees.Setup
	if len(setup) == 0 {
		return nil
	}
	err := a.setUpOnStart(ctx, lease, func() error {
		checks, err := a.runCommands(ctx, setup, "")
		if failure := describeFailure(checks); failure != "" {
			a.fail(job.ReasonSetup, "setup %s", failure)
		}
		return err
	})
	// Also after a failure, or what setup left would be saved as the worker's.
	return errors.Join(err, a.tree.MarkPrepared(context.WithoutCancel(ctx)), a.redirect(ctx))
}

// leave runs the teardown commands and gives the worktree back, whatever has happened.
func (a *attempt) leave(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if a.releasePorts != nil {
		defer a.releasePorts()
		a.releasePorts = nil
	}
	if a.tree == nil {
		return nil
	}
	err := errors.Join(a.tearDown(ctx), a.tree.Release(ctx))
	a.tree, a.env = nil, a.outerEnv
	return err
}

// confine sets up the box in which all of the job's processes start.
func (a *attempt) confine() error {
	p := &a.job.Plan
	sandbox, err := agent.Sandbox(p)
	if err != nil {
		return err
	}
	a.result.Sandbox = sandbox.Name
	a.box, err = sandbox.Box(confine.Place{Repo: a.repo, Config: a.config, Dir: a.dir, Env: a.env, Writable: p.Writable})
	if p.Sandbox != plan.SandboxOff {
		a.env = append(a.env, a.guard.Env(a.job.Branch, a.box.GitPath("orch-branches"))...)
	}
	return err
}

// hookEnv holds the variables that the repository's commit hooks get.
func (a *attempt) hookEnv() []string {
	if a.job.Plan.Sandbox == plan.SandboxOff {
		return nesting(a.repo)
	}
	return append(nesting(a.repo), a.guard.HookEnv()...)
}

// noteDenials tells the person how to allow what the sandbox has denied.
func (a *attempt) noteDenials() {
	_, _ = a.denials.Write([]byte("\n" + a.result.Detail + "\n")) // the hooks' output is only there
	for _, advice := range a.denials.Advice(a.box, a.result.Outcome != job.Passed) {
		a.note("%s", advice)
	}
}
