package cli

import (
	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/store"
)

func newLogCommand() *cobra.Command {
	var id string
	var following bool
	cmd := &cobra.Command{
		Use:     "log ID",
		Short:   "Print what a worker and its checks wrote",
		Long:    "Print what a worker and its checks wrote, attempt by attempt. The ID `validate` is the validate commands, and `review` the final review.",
		Example: "  orch log limiter -f\n  orch log validate",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, run, err := follow(cmd, id, func(run *store.Run) bool {
				return run.Task(args[0]) != nil || args[0] == "validate" || args[0] == "review"
			})
			if err != nil {
				return err
			}
			return report.Log(cmd.Context(), cmd.OutOrStdout(), run, args[0], following)
		},
	}
	addRunFlag(cmd, &id)
	cmd.Flags().BoolVarP(&following, "follow", "f", false, "keep printing until the worker has finished")
	return cmd
}
