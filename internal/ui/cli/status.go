package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/store"
)

func newStatusCommand() *cobra.Command {
	var id string
	var asJSON, watching bool
	cmd := &cobra.Command{
		Use:     "status [RUN]",
		Short:   "Show how a run stands, and what to do next",
		Example: "  orch status\n  orch status --watch\n  orch status --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, run, err := follow(cmd, cmp.Or(optional(args), id), func(*store.Run) bool { return true })
			if err == nil && watching {
				err = watch(cmd, repo, run, asJSON)
			}
			if err != nil {
				return err
			}
			if err := run.Observe(cmd.Context(), repo); err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), report.NewStatus(run))
			}
			return report.Summary(cmd.OutOrStdout(), run)
		},
	}
	addRunFlag(cmd, &id)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().BoolVarP(&watching, "watch", "w", false, "follow the run until it stops")
	return cmd
}

// observe opens a run as [lookAt] does, and brings it in line with its target.
func observe(cmd *cobra.Command, id string) (*store.Run, error) {
	repo, run, err := lookAt(cmd, id)
	if err != nil {
		return nil, err
	}
	return run, run.Observe(cmd.Context(), repo)
}
