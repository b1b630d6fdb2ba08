package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/task"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

type runOptions struct {
	task.Request
	output runOutput
	// earlier is the worker that --continue names.
	earlier string
	fresh   bool
}

func newRunCommand() *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "run TEXT",
		Short: "Give one task to an agent, and check its work, with no plan file",
		Long: `Give a task to an agent in a worktree of its own, hold its work to the repository's checks and
forbidden paths, and stop at the diff. The checks are validate in .orch/config.yaml or, without
that, the test command that orch init would find. Several tasks can run at once.

Exits 0 when the work has passed, 1 when it has not, and 4 when it waits for you.`,
		Example: `  orch run "fix the login redirect" && orch land
  orch run --allow docs/ --land "describe the retry flag"`,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			opts.Goal = strings.TrimSpace(strings.Join(args, " "))
			switch {
			case opts.earlier != "":
				return opts.goOn(cmd, repo)
			case opts.Goal == "":
				return usageError(cmd, errors.New(`say what to do, as in: orch run "fix the login redirect"`))
			}
			return opts.start(cmd, repo)
		}),
	}
	opts.output.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.Allow, "allow", nil, "a `pattern` of paths that the agent may write; repeatable (default: all)")
	flags.StringArrayVar(&opts.Forbid, "forbid", nil, "a `pattern` of paths that it may not write; repeatable")
	flags.StringVar(&opts.Agent, "agent", "", "the `agent` that does the work (default: the configured one, or the first that is signed in)")
	flags.StringVar(&opts.Target, "target", "", "the `branch` to land on (default: the configured target, or the current branch)")
	flags.BoolVar(&opts.Land, "land", false, "land the work once it has passed")
	flags.BoolVar(&opts.PullRequest, "pr", false, "open a pull request once it has passed")
	flags.StringVarP(&opts.earlier, "continue", "c", "", "go on with the task `ID`")
	flags.BoolVar(&opts.fresh, "fresh", false, "give another try to a tree that has failed its checks; with --continue, start the task over")
	cmd.MarkFlagsMutuallyExclusive("land", "pr")
	cmd.MarkFlagsMutuallyExclusive("continue", "target")
	return cmd
}

// start runs the goal as a run of its own.
func (o *runOptions) start(cmd *cobra.Command, repo *git.Repo) error {
	id, release, err := task.Name(cmd.Context(), repo, o.Goal)
	if err != nil {
		return err
	}
	defer release()
	t, err := task.New(cmd.Context(), repo, id, o.Request)
	if err != nil {
		return err
	}
	return o.drive(cmd, t, release)
}

func (o *runOptions) goOn(cmd *cobra.Command, repo *git.Repo) error {
	run, err := runWith(cmd, repo, "", o.earlier)
	if err != nil {
		return err
	}
	t, err := task.Again(cmd.Context(), repo, run, o.Agent, o.Ending)
	if err != nil {
		return err
	}
	return o.drive(cmd, t, func() {})
}

// drive runs t, and calls begun once its journal has begun.
func (o *runOptions) drive(cmd *cobra.Command, t *task.Task, begun func()) error {
	screen := text.ScreenOf(cmd.ErrOrStderr())
	fmt.Fprintf(cmd.ErrOrStderr(), "Task %s, for %s. %s\n", screen.Paint(text.Bold, t.ID), text.Line(t.Target), t.Checks)
	return o.output.show(cmd, func(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
		t.Options.Fresh = o.fresh
		t.Options.OnEvent = func(event phases.Event) {
			begun()
			onEvent(event)
		}
		return phases.Run(ctx, t.Options)
	})
}
