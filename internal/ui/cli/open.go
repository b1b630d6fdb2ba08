package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
)

func newOpenCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:     "open ID",
		Short:   "Print a worktree on a worker's branch, for you to fix its work",
		Long:    "Print a worktree on a worker's branch. What you commit there goes through the same gates when the run goes on.",
		Example: `  cd "$(orch open limiter)"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, run, err := actOn(cmd, id, grants(schedule.Open{Worker: args[0]}))
			if err != nil {
				return err
			}
			opened, err := control.Open(cmd.Context(), repo, run, args[0])
			if err != nil {
				return err
			}
			if opened.Merging {
				fmt.Fprintln(cmd.ErrOrStderr(), "The accepted work before it is being merged in; `git status` shows any conflicts.")
			}
			if run.Task(args[0]).Reason == job.ReasonScope {
				fmt.Fprintln(cmd.ErrOrStderr(), "Every commit is held to the scope, so take the stray files out with `git commit --amend`.")
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Commit your fix to %s, then run `%s` in %s.\n", opened.Branch, report.RunCommand(run), run.Root)
			return say(cmd, "%s", opened.Dir)
		},
	})
}
