package effects

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
)

// notify runs the plan's notify command with the run's status as it is now. Its failure is only a note.
func (w *world) notify(effect schedule.Notify) task {
	var reportErr error
	if w.Run.Status != schedule.StatusRunning { // the command may read the reports
		reportErr = report.Write(w.Run.Run)
	}
	status, err := json.Marshal(report.NewStatus(w.Run.Run))
	output := proc.NewTail(500)
	command := proc.Command{
		Args: proc.Shell(w.Plan.Notify), Dir: w.Run.Root, Env: append(git.Environ(), "ORCH_RUN_ID="+w.Run.ID),
		Stdin: bytes.NewReader(append(status, '\n')), Stdout: output, Stderr: output,
	}
	return func() (schedule.Fact, error) {
		ctx, cancel := context.WithTimeout(w.lasting, time.Minute)
		defer cancel()
		switch code, err := proc.Run(ctx, command); {
		case err != nil:
			w.tell(schedule.Noted{Text: "notify failed: " + err.Error()})
		case code != 0:
			w.tell(schedule.Noted{Text: fmt.Sprintf("notify exited %d: %s", code, output)})
		}
		return schedule.Notified(effect), cmp.Or(reportErr, err)
	}
}
