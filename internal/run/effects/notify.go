package effects

import (
	"bytes"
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
	command, dir, status := w.Plan.Notify, w.Run.Root, report.NewStatus(w.Run.Run)
	return func() (schedule.Fact, error) {
		if err := RunNotify(w.lasting, command, dir, status); err != nil {
			w.tell(schedule.Noted{Text: err.Error()})
		}
		return schedule.Notified(effect), reportErr
	}
}

// RunNotify runs a notify command in dir, with status on its stdin.
func RunNotify(ctx context.Context, command, dir string, status report.Status) error {
	input, err := json.Marshal(status)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output := proc.NewTail(500)
	switch code, err := proc.Run(ctx, proc.Command{
		Args: proc.Shell(command), Dir: dir, Env: append(git.Environ(), "ORCH_RUN_ID="+status.RunID),
		Stdin: bytes.NewReader(append(input, '\n')), Stdout: output, Stderr: output,
	}); {
	case err != nil:
		return fmt.Errorf("notify failed: %w", err)
	case code != 0:
		return fmt.Errorf("notify exited %d: %s", code, output)
	}
	return nil
}
