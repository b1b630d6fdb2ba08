package local

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/confine"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/worktree"
)

func (e *execution) enterToWrite(ctx context.Context) error {
	files, err := e.carriedTree(ctx)
	if err != nil {
		return err
	}
	writable, err := scope.New(e.job.Worker.AllowedArtifacts, e.job.Worker.ForbiddenArtifacts)
	if err != nil {
		return err
	}
	var roots []string
	if e.job.Worker.Run != "" { // next to an agent, a look at every file costs nothing worth saving
		roots = writable.Roots()
	}
	e.given = cmp.Or(files, e.job.Start)
	return e.enter(ctx, worktree.LeaseOptions{
		Commit: e.job.Start, Branch: e.job.Branch, SaveRef: e.job.SaveRef(), Tree: files,
		InScope: writable.Allows, Writable: roots, WillBeChecked: len(e.job.Worker.Verification) > 0,
	})
}

func (e *execution) enterToRead(ctx context.Context) error {
	pristine := e.job.Kind == job.Validate || e.job.Kind == job.Verify || e.job.Worker.Archetype == archetypes.Validator
	lease := worktree.LeaseOptions{Commit: e.job.Start, Pristine: pristine}
	if e.job.Kind == job.Work { // it may write a report
		lease.SaveRef = e.job.SaveRef()
	}
	return e.enter(ctx, lease)
}

// enterToVerify sets a worktree up anew from the result's commit, so that it
// holds nothing else of the worker's.
func (e *execution) enterToVerify(ctx context.Context) error {
	if len(e.job.Worker.Verification) == 0 {
		return nil
	}
	if err := e.leave(ctx); err != nil {
		return err
	}
	return e.enter(ctx, worktree.LeaseOptions{Commit: e.result.Commit, Pristine: true})
}

// enter leases a worktree and runs the setup commands in it.
func (e *execution) enter(ctx context.Context, lease worktree.LeaseOptions) error {
	if err := e.refuseEnclosedPool(); err != nil {
		return err
	}
	port, release, err := proc.ReservePorts(portsDir())
	if err != nil {
		return err
	}
	e.releasePorts = release
	if lease.Reminder, err = e.reminder(port); err != nil {
		return err
	}
	lease.Target = e.job.Target
	tree, err := e.pool.Lease(ctx, lease)
	if checkout, ok := errors.AsType[*worktree.CheckoutError](err); ok {
		e.fail(job.ReasonSetup, "%v", checkout)
		return nil
	} else if err != nil {
		return err
	}
	e.dir, e.outerEnv = tree.Dir(), e.env
	e.env = slices.Concat(e.env, tree.Env(), placeVariables(e.dir, port))
	if err := e.confine(); err != nil {
		return errors.Join(err, tree.Release(ctx)) // with no teardown, which nothing would confine
	}
	e.tree = tree
	setUp := func(ctx context.Context) error { return e.setUp(ctx, lease) }
	if lease.Pristine {
		return e.do(ctx, e.redirect, setUp, tree.MarkSetUp, e.undoSetupEdits, e.refuseWaysBack)
	}
	return e.do(ctx, e.redirect, setUp, tree.MarkSetUp, e.refuseWaysBack)
}

func (e *execution) undoSetupEdits(ctx context.Context) (err error) {
	e.restored, err = e.tree.RestoreTracked(ctx)
	return err
}

func (e *execution) setUp(ctx context.Context, lease worktree.LeaseOptions) error {
	setup := e.job.Plan.Worktrees.Setup
	if len(setup) == 0 {
		return nil
	}
	runAll := func() error {
		for _, command := range setup {
			check, err := e.runCommand(ctx, command)
			if err != nil {
				return err
			}
			if check.ExitCode != 0 {
				e.fail(job.ReasonSetup, "setup %s", describeFailure(check))
				break
			}
		}
		return nil
	}
	err := e.setUpOnStart(ctx, lease, func() error { return e.installingHooks(ctx, runAll) })
	// Also after a failure, or what setup left would be saved as the worker's.
	return errors.Join(err, e.tree.MarkPrepared(context.WithoutCancel(ctx)), e.redirect(ctx))
}

// leave runs the teardown commands and gives the worktree back, whatever has happened.
func (e *execution) leave(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if e.releasePorts != nil {
		defer e.releasePorts()
		e.releasePorts = nil
	}
	if e.tree == nil {
		return nil
	}
	err := errors.Join(e.tearDown(ctx), e.tree.Release(ctx))
	e.tree, e.env = nil, e.outerEnv
	return err
}

// confine sets up the box in which all of the job's processes start.
func (e *execution) confine() error {
	p := &e.job.Plan
	sandbox, err := agent.Sandbox(p)
	if err != nil {
		return err
	}
	e.result.Sandbox = sandbox.Name
	e.box, err = sandbox.Box(confine.Place{Repo: e.repo, Config: e.config, Dir: e.dir, Env: e.env, Writable: p.Writable})
	if p.Sandbox != plan.SandboxOff {
		e.env = append(e.env, e.guard.Env(e.job.Branch, e.box.GitPath("orch-branches"))...)
	}
	return err
}

// hookEnv holds the variables that the repository's commit hooks get.
func (e *execution) hookEnv() []string {
	if e.job.Plan.Sandbox == plan.SandboxOff {
		return nesting(e.repo)
	}
	return append(nesting(e.repo), e.guard.HookEnv()...)
}

// noteDenials tells the person how to allow what the sandbox has denied.
func (e *execution) noteDenials() {
	_, _ = e.denials.Write([]byte("\n" + e.result.Detail + "\n")) // the hooks' output is only there
	for _, advice := range e.denials.Advice(e.box, e.result.Outcome != job.Passed) {
		e.result.Denials = append(e.result.Denials, e.masker.String(advice))
	}
}
