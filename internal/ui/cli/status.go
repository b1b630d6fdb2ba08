package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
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
				return text.WriteJSON(cmd.OutOrStdout(), report.NewStatus(run))
			}
			return report.Summary(cmd.OutOrStdout(), run)
		},
	}
	addRunFlag(cmd, &id)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().BoolVarP(&watching, "watch", "w", false, "follow the run until it stops")
	return cmd
}
