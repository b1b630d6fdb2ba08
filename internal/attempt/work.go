package attempt

import (
	"context"
	"errors"
	"strings"

	"github.com/orch/orch/internal/agent"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

func (a *attempt) perform(ctx context.Context) (err error) {
	a.result, err = a.runner.Perform(ctx, agent.Task{Job: a.job, Dir: a.tree.Dir(), Env: a.env, Log: a.out.Log, Report: a.out.Report})
	return err
}

// write lets a writer work, and commits what it leaves however it ends.
func (a *attempt) write(ctx context.Context) error {
	perform := a.perform
	if a.job.Kind == job.Resolve && a.job.Worker.Run != "" {
		perform = a.regenerate
	}
	performErr := perform(ctx)
	finished := performErr == nil && a.result.Outcome == job.Passed
	if !finished {
		ctx = context.WithoutCancel(ctx)
	}
	commit, err := a.tree.Commit(ctx, worktree.CommitOptions{
		Message:     commitMessage(a.job, a.result.Report),
		MaxFileSize: int64(a.job.Plan.Budgets.MaxFileSize),
		Last:        len(a.job.Worker.Verification)+len(a.job.Plan.Worktrees.Teardown) == 0,
		SkipHooks:   !finished || a.job.Kind == job.Resolve,
		HookEnv:     nesting(a.repo),
	})
	if commit.ID != "" {
		a.result.Base, a.result.Commit, a.result.Tree = a.job.Start, commit.ID, commit.Tree
	}
	for _, path := range a.tree.EditedCopies() {
		a.note("%s changed %s, which was left out: a file from worktrees.copy or .worktreeinclude is never committed", a.job.Worker.ID, text.Path(path))
	}
	for _, path := range a.tree.EditedSetupFiles() {
		a.note("%s changed %s, which worktrees.setup made, so it is part of its work; have git ignore it if it should not land", a.job.Worker.ID, text.Path(path))
	}
	if hook, ok := errors.AsType[*worktree.HookError](err); ok {
		a.fail(job.ReasonVerification, "a commit hook refused the work: %s", strings.TrimSpace(hook.Output))
	} else if unfit, ok := errors.AsType[*worktree.UncommittableError](err); ok {
		a.fail(job.ReasonCommit, "%v", unfit)
		a.note("the files of %s, attempt %d, could not be committed; they are kept in %s", a.job.Worker.ID, a.job.Attempt, unfit.Dir)
	} else if err != nil {
		return errors.Join(performErr, err)
	}
	if a.result.Outcome != job.Passed && a.result.Commit != "" {
		// No gate is left to pass, but the reports list what was written.
		_, err := a.listFiles(ctx)
		return errors.Join(performErr, err)
	}
	return performErr
}

// read lets a read-only worker work.
func (a *attempt) read(ctx context.Context) error {
	if err := a.perform(ctx); err != nil || a.result.Outcome != job.Passed {
		return err
	}
	return a.requireUnchanged(ctx, "it may only read, but changed %s")
}

func (a *attempt) requireUnchanged(ctx context.Context, complaint string) error {
	changed, err := a.tree.TrackedChanges(ctx)
	for _, path := range changed {
		a.result.Violations = append(a.result.Violations, job.Violation{Path: path, Rule: "read_only"})
	}
	if len(changed) > 0 {
		a.fail(job.ReasonScope, complaint, job.DescribeViolations(a.result.Violations))
	}
	return err
}
