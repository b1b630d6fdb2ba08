package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/agent"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

func (a *attempt) perform(ctx context.Context) (err error) {
	env := a.env
	if a.judges() { // its own program must not come from the work
		env = append(slices.Clip(env), "PATH="+proc.Getenv(a.outerEnv, "PATH"))
	}
	fromSetup := secret.InFiles(a.dir, a.tree.SetupFiles())
	a.job.Secrets = slices.Concat(a.job.Secrets, fromSetup)
	a.masker = secret.NewMasker(a.job.Secrets)
	a.result, err = a.runner.Perform(ctx, agent.Task{Job: a.job, Dir: a.tree.Dir(), Env: env, Box: a.box, Log: a.out.Log, Report: a.out.Report})
	a.result.Secrets = fromSetup
	return err
}

// judges reports whether an agent is to give its opinion of others' work.
func (a *attempt) judges() bool {
	w := a.job.Worker
	return a.job.Kind == job.Review || a.job.Kind == job.Consult || w.Archetype == archetypes.Validator && w.Run == ""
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
		Last:        len(a.job.Plan.Worktrees.Teardown) == 0,
		SkipHooks:   !finished || a.job.Kind == job.Resolve,
		HookEnv:     append(a.hookEnv(), a.redirects...),
		StartHooks:  a.box.Start,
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
	if commit.ID == "" {
		return performErr
	}
	a.ignored, err = a.nameUncommitted(ctx, "which git ignores, so it is in no commit and is discarded")
	if err == nil && a.result.Outcome != job.Passed {
		err = a.passGates(ctx) // only to list what was written, for the reports
	}
	return errors.Join(performErr, err)
}

// read lets a read-only worker work.
func (a *attempt) read(ctx context.Context) error {
	err := a.perform(ctx)
	if err == nil && a.job.Kind == job.Work {
		_, err = a.nameUncommitted(ctx, "which does not land; unless git ignores it, it is kept at "+a.job.SaveRef())
	}
	if err != nil {
		return err
	}
	if a.result.Outcome != job.Passed {
		return nil
	}
	changed, err := a.tree.TrackedChanges(ctx)
	a.refuseChanged(changed, "it may only read, but changed %s")
	return err
}

// nameUncommitted tells the person of the files that the worker wrote and that
// no task commit holds, and returns them. The log gets the whole list.
func (a *attempt) nameUncommitted(ctx context.Context, fate string) ([]string, error) {
	paths, err := a.tree.Uncommitted(context.WithoutCancel(ctx))
	if len(paths) == 0 {
		return nil, err
	}
	a.note("%s wrote %s, %s", a.job.Worker.ID, listPaths(paths), fate)
	var list strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&list, "orch: not committed: %s\n", text.Path(path))
	}
	_, err = fmt.Fprint(a.out.Log, list.String())
	return paths, err
}

func (a *attempt) refuseChanged(changed []string, complaint string) {
	for _, path := range changed {
		a.result.Violations = append(a.result.Violations, job.Violation{Path: path, Rule: "read_only"})
	}
	if len(changed) > 0 {
		a.fail(job.ReasonScope, complaint, job.DescribeViolations(a.result.Violations))
	}
}
