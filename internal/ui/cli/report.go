package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/report"
)

func newReportCommand() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:     "report [RUN]",
		Short:   "Write a run's reports again from its journal, and print the merge report",
		Example: "  orch report | less",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := observe(cmd, cmp.Or(optional(args), id))
			if err != nil {
				return err
			}
			if err := report.Write(run); err != nil {
				return err
			}
			mergeReport, err := report.MergeReport(run)
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", run.ReportDir())
			_, err = fmt.Fprint(cmd.OutOrStdout(), mergeReport)
			return err
		},
	}
	addRunFlag(cmd, &id)
	return cmd
}
