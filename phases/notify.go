package phases

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/report"
	"github.com/orch/orch/internal/schedule"
)

// notification returns a function that runs the plan's notify command with the
// run's status as it is now. That may be called on any goroutine, and returns
// a note if the command failed.
func (d *driver) notification(ctx context.Context) func() string {
	command := d.stored.Notify
	if command == "" {
		return func() string { return "" }
	}
	status, err := json.Marshal(report.NewStatus(d.run.Run))
	dir, env := d.run.Root, append(git.Environ(), "ORCH_RUN_ID="+d.run.ID)
	return func() string {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		code, output := 0, proc.NewTail(500)
		if err == nil {
			code, err = proc.Run(ctx, proc.Command{
				Args: proc.Shell(command), Dir: dir, Env: env,
				Stdin: bytes.NewReader(append(status, '\n')), Stdout: output, Stderr: output,
			})
		}
		switch {
		case err != nil:
			return "notify failed: " + err.Error()
		case code != 0:
			return fmt.Sprintf("notify exited %d: %s", code, output)
		}
		return ""
	}
}

// notifyMeanwhile tells of a worker that waits, while the others go on.
func (d *driver) notifyMeanwhile(ctx context.Context) {
	notify := d.notification(ctx)
	d.working.Go(func() {
		if failure := notify(); failure != "" {
			d.outcomes <- outcome{fact: schedule.Noted{Text: failure}}
		}
	})
}
