package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/task"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

type runOptions struct {
	task.Order
	output runOutput
}

func newRunCommand() *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "run TEXT",
		Short: "Give one task to an agent, and check its work, with no plan file",
		Long: `Give a task to an agent in a worktree of its own, hold its work to the repository's checks and
forbidden paths, and stop at the diff. The checks are validate in .orch/config.yaml or, without
that, the test command that orch init would find. Several tasks can run at once.

--continue ID goes on with a task that was stopped or has failed. With TEXT, it adds a follow-up
to finished or landed work, which gets that work's scope, goal, report, diff and conversation.
If the task has failed or asks a question, TEXT is its feedback or its answer.

Exits 0 when the work has passed, 1 when it has not, and 4 when it waits for you.`,
		Example: `  orch run "fix the login redirect" && orch land
  orch run --agents claude,codex "speed up the parser"
  orch run --allow docs/ --land "describe the retry flag"
  orch run -c fix-login-redirect "also add a test"
  orch run --issue 12 --pr`,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			opts.Goal = strings.TrimSpace(strings.Join(args, " "))
			if cmd.Flags().Changed("issue") && opts.Issue < 1 {
				return usageError(cmd, errors.New("--issue needs an issue's number"))
			}
			return opts.run(cmd, repo)
		}),
	}
	opts.output.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.Allow, "allow", nil, "a `pattern` of paths that the agent may write; repeatable (default: all)")
	flags.StringArrayVar(&opts.Forbid, "forbid", nil, "a `pattern` of paths that it may not write; repeatable")
	flags.StringVar(&opts.Agent, "agent", "", "the `agent` that does the work (default: the configured one, or the first that is signed in)")
	flags.StringSliceVar(&opts.Agents, "agents", nil, "have each of these `agents`, or this many, write a candidate, of which one is picked")
	flags.StringVar(&opts.Pick, "pick", "", "`who` picks among the candidates: human or an agent (default: human, but an agent with --land or --pr)")
	flags.StringVar(&opts.Target, "target", "", "the `branch` to land on (default: the configured target, or the current branch)")
	flags.BoolVar(&opts.Land, "land", false, "land the work once it has passed")
	flags.BoolVar(&opts.PullRequest, "pr", false, "open a pull request once it has passed")
	flags.StringVarP(&opts.Continue, "continue", "c", "", "go on with the task `ID`; with TEXT, follow up on it")
	flags.StringVar(&opts.Run, "run", "", "add the task to this `run`, live or not, instead of starting one")
	flags.BoolVar(&opts.Fresh, "fresh", false, "give another try to a tree that has failed its checks; with --continue, start the task over")
	flags.IntVar(&opts.Issue, "issue", 0, "take the task from the GitHub issue with this `number`, which the work then closes; TEXT adds to it")
	addPullRequestFlags(cmd, &opts.As)
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, repo *git.Repo) error {
	t, err := task.Prepare(cmd.Context(), repo, o.Order)
	if err != nil {
		return err
	}
	if run := t.Elsewhere(); run != nil {
		return o.output.showAsIs(cmd, run, fmt.Sprintf("Task %s is with the live run %s, and ends as that does: `orch status %[2]s --watch` follows it.", t.ID, run.Name()))
	}
	screen := text.ScreenOf(cmd.ErrOrStderr())
	opening := fmt.Sprintf("Task %s, for %s. %s", screen.Paint(text.Bold, t.ID), text.Line(t.Target), t.Checks)
	fmt.Fprintln(cmd.ErrOrStderr(), screen.Hang("", text.Join(" ", opening, text.Line(t.Unseen))))
	if err := o.output.show(cmd, t.Drive); !errors.Is(err, exitDegraded) {
		return err
	}
	// A part of the run has passed, and the person has asked about one task.
	run, err := runWith(cmd, repo, o.Run, t.ID)
	if err != nil {
		return err
	}
	if asked := run.Task(t.ID); asked == nil || asked.Status != schedule.TaskPassed {
		return exitRefused
	}
	return nil
}
