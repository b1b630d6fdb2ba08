package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

func (e *execution) perform(ctx context.Context) (err error) {
	env := e.env
	if e.judges() { // its own program must not come from the work
		env = append(slices.Clip(env), "PATH="+proc.Getenv(e.outerEnv, "PATH"))
	}
	fromSetup := secret.InFiles(e.dir, e.tree.SetupFiles())
	e.addSecrets(fromSetup)
	e.result, err = e.runner.Perform(ctx, agent.Task{
		Job: e.job, Dir: e.tree.Dir(), Env: env, Box: e.box,
		Log: e.out.Log, Report: e.out.Report, Inbox: e.out.Inbox, Delivered: e.out.Delivered, Conversing: e.out.Conversing,
	})
	e.addSecrets(e.result.Secrets)
	e.result.Secrets = slices.Concat(fromSetup, e.result.Secrets)
	return err
}

// addSecrets has the rest of the job mask secrets that it has come upon, and refuse to commit them.
func (e *execution) addSecrets(secrets []secret.Secret) {
	e.job.Secrets = slices.Concat(e.job.Secrets, secrets)
	e.masker.Add(secrets)
}

// judges reports whether an agent is to give its opinion of others' work.
func (e *execution) judges() bool {
	w := e.job.Worker
	return e.job.Kind == job.Review || e.job.Kind == job.Consult || w.Archetype == archetypes.Validator && w.Run == ""
}

// write lets a writer work, and commits what it leaves however it ends.
func (e *execution) write(ctx context.Context) error {
	perform := e.perform
	if e.job.Kind == job.Resolve && e.job.Worker.Run != "" {
		perform = e.regenerate
	} else if e.job.Finished.Commit != "" && len(e.job.Conflicted) == 0 {
		perform = e.takeFinished
	}
	performErr := perform(ctx)
	finished := performErr == nil && e.result.Outcome == job.Passed
	if !finished {
		ctx = context.WithoutCancel(ctx)
	}
	commit, err := e.commit(ctx, finished)
	if commit.ID != "" {
		e.result.Base, e.result.Commit, e.result.Tree = e.job.Start, commit.ID, commit.Tree
	}
	for _, path := range e.tree.EditedCopies() {
		e.note("%s changed %s, which was left out: a file from worktrees.copy or .worktreeinclude is never committed", e.job.Worker.ID, text.Path(path))
	}
	for _, path := range e.tree.EditedSetupFiles() {
		e.note("%s changed %s, which worktrees.setup made, so it is part of its work; have git ignore it if it should not land", e.job.Worker.ID, text.Path(path))
	}
	if hook, ok := errors.AsType[*worktree.HookError](err); ok {
		e.fail(job.ReasonVerification, "a commit hook refused the work: %s", strings.TrimSpace(hook.Output))
	} else if unfit, ok := errors.AsType[*worktree.UncommittableError](err); ok {
		e.fail(job.ReasonCommit, "%v", unfit)
		e.note("the files of %s, attempt %d, could not be committed; they are kept in %s", e.job.Worker.ID, e.job.Attempt, unfit.Dir)
	} else if err != nil {
		return errors.Join(performErr, err)
	}
	if commit.ID == "" {
		return performErr
	}
	e.ignored, err = e.nameUncommitted(ctx, "which git ignores, so it is in no commit and is discarded")
	if err == nil && e.result.Outcome != job.Passed {
		err = e.passGates(ctx) // only to list what was written, for the reports
	}
	return errors.Join(performErr, err)
}

// read lets a read-only worker work.
func (e *execution) read(ctx context.Context) error {
	err := e.perform(ctx)
	if err == nil && e.job.Kind == job.Work {
		_, err = e.nameUncommitted(ctx, "which does not land; unless git ignores it, it is kept at "+e.job.SaveRef())
	}
	if err != nil {
		return err
	}
	if e.result.Outcome != job.Passed {
		return nil
	}
	changed, err := e.tree.TrackedChanges(ctx)
	for _, path := range changed {
		e.result.Violations = append(e.result.Violations, job.Violation{Path: path, Rule: "read_only"})
	}
	if len(changed) > 0 {
		e.fail(job.ReasonScope, "it may only read, but changed %s", job.DescribeViolations(e.result.Violations))
	}
	return err
}

// nameUncommitted tells the person of the files that the worker wrote and that
// no task commit holds, and returns them. The log gets the whole list.
func (e *execution) nameUncommitted(ctx context.Context, fate string) ([]string, error) {
	paths, err := e.tree.Uncommitted(context.WithoutCancel(ctx))
	if len(paths) == 0 {
		return nil, err
	}
	e.note("%s wrote %s, %s", e.job.Worker.ID, listPaths(paths), fate)
	lines := text.Each(paths, func(path string) string { return "orch: not committed: " + text.Path(path) })
	_, err = fmt.Fprintln(e.out.Log, strings.Join(lines, "\n"))
	return paths, err
}

// adopt takes existing work as the result, and keeps it even if its branch moves.
func (e *execution) adopt(ctx context.Context) error {
	e.result.Base, e.result.Commit, e.result.Executor = e.job.Subject.Base, e.job.Subject.Commit, "branch"
	if e.job.Worker.Branch == "" {
		e.result.Executor = "check"
	}
	updates := []git.RefUpdate{{Ref: e.job.SaveRef(), New: e.result.Commit}}
	if e.job.Branch != "" {
		moves, err := e.repo.BranchMove(ctx, e.job.Branch, e.result.Commit)
		if err != nil {
			return err
		}
		updates = append(updates, moves...)
	}
	return e.repo.UpdateRefs(ctx, "orch: check", updates...)
}

// passGates lists what the result writes, and fails it if a gate refuses it.
func (e *execution) passGates(ctx context.Context) (err error) {
	e.result, err = gate.Subject{Repo: e.repo, Job: e.job, Result: e.result, Given: e.given}.Judge(ctx, e.merger)
	return err
}

// announce saves the finished work from being redone after a crash. Without a
// verification, the result itself is about to do that.
func (e *execution) announce(context.Context) error {
	if len(e.job.Worker.Verification) > 0 {
		committed := e.result
		committed.Notes = slices.Clone(committed.Notes)
		e.out.Committed(committed)
	}
	return nil
}
