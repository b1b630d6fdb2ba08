package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// send delivers a request about a worker to the run that it applies to, and
// says what has been done and what follows.
func send(cmd *cobra.Command, runID, worker string, request schedule.Request, done string) error {
	repo, run, err := actOn(cmd, runID, grants(request))
	if err != nil {
		return err
	}
	if err := control.Send(cmd.Context(), repo, run, request); err != nil {
		return err
	}
	next := "The run goes on."
	if w := run.Task(worker); w != nil && w.Landed() {
		next = "It has landed."
	} else if run.Standing() != schedule.StatusRunning {
		next = "Go on with `" + report.RunCommand(run) + "`."
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s. %s\n", done, worker, next)
	return err
}

func grants(request schedule.Request) func(*store.Run) bool {
	return func(run *store.Run) bool {
		_, err := run.Grant(request)
		return err == nil
	}
}
