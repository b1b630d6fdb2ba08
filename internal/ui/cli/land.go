package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/task"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/phases"
)

func newLandCommand() *cobra.Command {
	var opts phases.LandOptions
	var output runOutput
	cmd := &cobra.Command{
		Use:   "land [ID]",
		Short: "Finish a run that stopped short, and land it",
		Long: `Finish a run that stopped short, and land it. If the target has moved, the work is merged
onto its new tip and validated again first. Failed workers are not tried again. Code that was
written after the work was shown does not land: orch stops, so that you can read it first.
With an ID, it is the run of that task or worker, and nothing lands but it and its follow-ups.

With --pr the target stays where it is: the work is pushed, and gh opens a pull request, in the
repository's template if it has one. If one is open already, orch's part of its text is renewed.
--title, --branch, --draft and --stack each imply --pr, and hold for the rest of the run.`,
		Example: "  orch phase run --no-land && orch review && orch land\n  orch land fix-login-redirect --pr",
		Args:    cobra.MaximumNArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			run, err := control.ToLand(cmd.Context(), repo, opts.RunID, cmp.Or(args...))
			if err != nil {
				return err
			}
			if run.Landing == nil { // one that has begun must be finished
				accepted, _ := run.Accepted()
				if err := checkSeen(run, accepted...); err != nil {
					return err
				}
			}
			opts.RunID = run.ID
			return output.show(cmd, func(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
				opts.OnEvent = onEvent
				return task.Land(ctx, repo, run, opts)
			})
		}),
	}
	cmd.Flags().BoolVar(&opts.PullRequest, "pr", false, "open a pull request instead of moving the target")
	addPullRequestFlags(cmd, &opts.As)
	output.addFlags(cmd)
	return withRunFlag(&opts.RunID, cmd)
}
