package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

func newApproveCommand() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:     "approve [ID]",
		Short:   "Let a worker start, or let its reviewed work merge",
		Long:    "Let a worker with `approval: true` start, or let work that waits for your review merge. With no ID, it is the only worker that waits.",
		Example: "  orch approve\n  orch approve migrate",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				_, run, err := actOn(cmd, id, func(run *store.Run) bool { return len(awaitingApproval(run)) > 0 })
				if err != nil {
					return err
				}
				if id, args = run.ID, awaitingApproval(run); len(args) == 0 {
					return errors.New("nothing waits for approval")
				} else if len(args) > 1 {
					return fmt.Errorf("%d workers wait for approval; name one: %s", len(args), text.List(args, 20))
				}
			}
			request := schedule.Approve{Worker: args[0]}
			_, run, err := actOn(cmd, id, grants(request))
			if err != nil {
				return err
			}
			if w := run.Task(request.Worker); w != nil && w.AwaitsVerdict() {
				if err := checkSeen(run, w); err != nil {
					return err
				}
				request.Tree = w.Result().Tree
			}
			return send(cmd, run.ID, request.Worker, request, "Approved")
		},
	}
	addRunFlag(cmd, &id)
	return cmd
}

func awaitingApproval(run *store.Run) []string {
	var ids []string
	for _, w := range run.Tasks {
		if w.Status == schedule.TaskBlocked && w.Reason == job.ReasonApproval && run.Status != schedule.StatusAborted {
			ids = append(ids, w.ID)
		}
	}
	return ids
}
