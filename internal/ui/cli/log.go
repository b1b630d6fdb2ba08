package cli

import (
	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/report"
)

func newLogCommand() *cobra.Command {
	var id string
	var follow bool
	cmd := &cobra.Command{
		Use:     "log ID",
		Short:   "Print what a worker and its checks wrote",
		Long:    "Print what a worker and its checks wrote, attempt by attempt. The ID `validate` is the validate commands, and `review` the final review.",
		Example: "  orch log limiter -f\n  orch log validate",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, run, err := lookAt(cmd, id)
			if err != nil {
				return err
			}
			return report.Log(cmd.Context(), cmd.OutOrStdout(), run, args[0], follow)
		},
	}
	addRunFlag(cmd, &id)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the worker has finished")
	return cmd
}
