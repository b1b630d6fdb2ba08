package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/schedule"
)

func newAbortCommand() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:     "abort [ID]",
		Short:   "Stop a run, or give up one of its workers",
		Long:    "Stop a run, or give up one worker so that the run goes on without it. What was written stays on the workers' branches.",
		Example: "  orch abort\n  orch abort limiter",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := schedule.Abort{Worker: optional(args)}
			if request.Worker != "" {
				return send(cmd, id, request.Worker, request, "Gave up")
			}
			repo, run, err := actOn(cmd, id, grants(request))
			if err != nil {
				return err
			}
			if err := control.Send(cmd.Context(), repo, run, request); err != nil {
				return err
			}
			if run.Status != schedule.StatusAborted {
				return fmt.Errorf("too late: run %s is %s", run.ID, run.Status)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Aborted run %s. Its work stays on its branches.\n", run.ID)
			return err
		},
	}
	addRunFlag(cmd, &id)
	return cmd
}
