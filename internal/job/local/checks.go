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
func (a *attempt) checkCommands() []string {
	w := a.job.Worker
	commands := slices.Concat(w.Verification, a.job.Plan.Validate)
	if w.Archetype == archetypes.Validator {
		return append(commands, w.Run) // an agent's is empty, but it runs tests too
	}
	return commands
}

// runChecks is runCommands for commands that judge a tree. It also stops at the
// first that changes tracked files, and returns those.
func (a *attempt) runChecks(ctx context.Context, commands []string, tree string) (checks []job.CheckResult, changed []string, err error) {
	for i := 0; i < len(commands) && len(changed) == 0; i++ {
		ran, err := a.runCommands(ctx, commands[i:i+1], tree)
		checks = append(checks, ran...)
		if err != nil {
			return checks, nil, err
		}
		if describeFailure(ran) != "" {
			break
		}
		list := a.tree.TrackedChangesSoFar // a later command may need what this one started
		if i == len(commands)-1 {
			list = a.tree.TrackedChanges
		}
		if changed, err = list(ctx); err != nil {
			return checks, nil, err
		}
	}
	return checks, changed, nil
}

// refuseEnclosedPool stops the run if its checks would find the user's files
// in a parent directory.
func (a *attempt) refuseEnclosedPool() error {
	checkout := a.pool.Enclosing()
	if checkout == "" || len(a.checkCommands()) == 0 {
		return nil
	}
	return fmt.Errorf("the worktrees would be inside your checkout, where a check can find your code and not the work's, "+
		"through node_modules or a workspace file in a parent directory: set worktrees.root to a directory outside %s", checkout)
}

// redirect leads the job's programs to the worktree's code, and away from the user's.
func (a *attempt) redirect(context.Context) (err error) {
	a.redirects, err = a.tree.Redirect(a.outerEnv)
	a.env = append(a.env, a.redirects...)
	return err
}

// refuseWaysBack fails a worktree from which a check could still reach the user's code.
func (a *attempt) refuseWaysBack(context.Context) error {
	commands := a.checkCommands()
	if len(commands) == 0 {
		return nil
	}
	if i := slices.IndexFunc(commands, dropsPythonPath().MatchString); i >= 0 {
		if file := a.tree.EditableInstall(proc.Getenv(a.env, "PATH")); file != "" {
			a.fail(job.ReasonSetup, "`%s` would test your checkout and not the work, through %s: "+
				"have it keep $PYTHONPATH, without -I or -E, or make an environment in worktrees.setup", text.Line(commands[i]), text.Path(file))
			return nil
		}
	}
	err := a.tree.RefuseLinksBack()
	if link, ok := errors.AsType[*worktree.LinkError](err); ok {
		a.fail(job.ReasonSetup, "%v: replace the link with worktrees.copy, or with an install in worktrees.setup", link)
		return nil
	}
	return err
}

// describeUnseen names what a check that failed did not get, for the feedback.
func (a *attempt) describeUnseen() (lines string) {
	if len(a.ignored) > 0 {
		lines += "\nThe check ran without " + listPaths(a.ignored) + ", which git ignores; `git add -f` puts a file in the commit."
	}
	if len(a.restored) > 0 {
		lines += "\nThe check ran without setup's edits to " + listPaths(a.restored) + ", which the commit lacks."
	}
	return lines
}

func listPaths(paths []string) string { return text.Paths(paths, 10) }
