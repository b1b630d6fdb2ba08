package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

// dropsPythonPath matches a command whose Python would not get orch's PYTHONPATH.
var dropsPythonPath = text.Pattern(`python[\d.]*\s+(-\w+\s+)*?-[a-zA-Z]*[IE][a-zA-Z]*\s|PYTHONPATH=[^$\s]*\s+\S*bin/`)

// checkCommands are those that will judge the job's work, or by which it judges.
func (e *execution) checkCommands() []string {
	w := e.job.Worker
	commands := slices.Concat(w.Verification, e.job.Plan.Validate)
	if w.Archetype == archetypes.Validator {
		return append(commands, w.Run) // an agent's is empty, but it runs tests too
	}
	return commands
}

func (e *execution) verify(ctx context.Context) error { return e.verifyTree(ctx, e.result.Tree) }

func (e *execution) verifyMerged(ctx context.Context) error {
	tree, err := e.repo.Resolve(ctx, e.job.Start+"^{tree}")
	if err != nil {
		return err
	}
	return e.verifyTree(ctx, tree)
}

func (e *execution) verifyTree(ctx context.Context, tree string) error {
	if len(e.job.Worker.Verification) == 0 {
		return nil
	}
	return e.runChecks(ctx, e.job.Worker.Verification, tree, job.ReasonVerification, "make those edits part of the work")
}

func (e *execution) validate(ctx context.Context) error {
	tree, err := e.repo.Resolve(ctx, e.job.Start+"^{tree}")
	if err != nil {
		return err
	}
	e.result.Executor = "run"
	return e.runChecks(ctx, e.job.Plan.Validate, tree, job.ReasonValidation,
		"run it and commit its edits, or validate with a command that makes none, as `npm ci` is to `npm install`")
}

// runChecks runs commands that judge a tree. The job fails for reason at the first
// that fails, or that changes tracked files; fix says what to do about such edits.
func (e *execution) runChecks(ctx context.Context, commands []string, tree string, reason job.Reason, fix string) error {
	for i, command := range commands {
		check, err := e.runCommand(ctx, command)
		if err != nil {
			return err
		}
		check.Tree = tree
		e.result.Checks = append(e.result.Checks, check)
		if check.ExitCode != 0 {
			e.fail(reason, "%s%s", describeFailure(check), e.describeUnseen())
			return nil
		}
		list := e.tree.TrackedChangesSoFar // a later command may need what this one started
		if i == len(commands)-1 {
			list = e.tree.TrackedChanges
		}
		changed, err := list(ctx)
		if err != nil {
			return err
		}
		if len(changed) > 0 {
			e.result.Checks[i].Edited = true
			e.fail(reason, "`%s` changed %s, so what passed is not what would land: %s", text.Line(command), listPaths(changed), fix)
			return nil
		}
	}
	e.tree.MarkPassed()
	return nil
}

// refuseEnclosedPool stops the run if its checks would find the user's files
// in a parent directory.
func (e *execution) refuseEnclosedPool() error {
	checkout := e.pool.Enclosing()
	if checkout == "" || len(e.checkCommands()) == 0 {
		return nil
	}
	return fmt.Errorf("the worktrees would be inside your checkout, where a check can find your code and not the work's, "+
		"through node_modules or a workspace file in a parent directory: set worktrees.root to a directory outside %s", checkout)
}

// redirect leads the job's programs to the worktree's code, and away from the user's.
func (e *execution) redirect(context.Context) (err error) {
	e.redirects, err = e.tree.Redirect(e.outerEnv)
	e.env = append(e.env, e.redirects...)
	return err
}

// refuseWaysBack fails a worktree from which a check could still reach the user's code.
func (e *execution) refuseWaysBack(context.Context) error {
	commands := e.checkCommands()
	if len(commands) == 0 {
		return nil
	}
	if i := slices.IndexFunc(commands, dropsPythonPath().MatchString); i >= 0 {
		if file := e.tree.EditableInstall(proc.Getenv(e.env, "PATH")); file != "" {
			e.fail(job.ReasonSetup, "`%s` would test your checkout and not the work, through %s: "+
				"have it keep $PYTHONPATH, without -I or -E, or make an environment in worktrees.setup", text.Line(commands[i]), text.Path(file))
			return nil
		}
	}
	err := e.tree.RefuseLinksBack()
	if link, ok := errors.AsType[*worktree.LinkError](err); ok {
		e.fail(job.ReasonSetup, "%v: replace the link with worktrees.copy, or with an install in worktrees.setup", link)
		return nil
	}
	return err
}

// describeUnseen names what a check that failed did not get, for the feedback.
func (e *execution) describeUnseen() (lines string) {
	if len(e.ignored) > 0 {
		lines += "\nThe check ran without " + listPaths(e.ignored) + ", which git ignores; `git add -f` puts a file in the commit."
	}
	if len(e.restored) > 0 {
		lines += "\nThe check ran without setup's edits to " + listPaths(e.restored) + ", which the commit lacks."
	}
	return lines
}

func listPaths(paths []string) string { return text.Paths(paths, 10) }
