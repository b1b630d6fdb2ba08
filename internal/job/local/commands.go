package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// feedbackBytes is how much of a failed command's output is kept as feedback.
const feedbackBytes = 4 << 10

// runCommand runs a command in the worktree.
func (e *execution) runCommand(ctx context.Context, command string) (job.CheckResult, error) {
	if _, err := fmt.Fprintf(e.out.Log, "$ %s\n", command); err != nil {
		return job.CheckResult{}, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(e.job.Worker.Timeout, e.job.Plan.Budgets.Timeout)))
	defer cancel()
	output, endOutput := e.masker.Capture(e.out.Log, feedbackBytes)
	started := time.Now()
	code, err := proc.Run(limited, proc.Command{Args: proc.Shell(command), Dir: e.dir, Env: e.env, Stdout: output, Stderr: output, Start: e.box.Start})
	check := job.CheckResult{Command: command, ExitCode: code, Duration: time.Since(started)}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		const timeoutExit = 124 // as timeout(1) exits
		check.TimedOut, check.ExitCode, err = true, timeoutExit, nil
	}
	tail := endOutput()
	if check.ExitCode != 0 {
		check.Output = tail
	}
	return check, err
}

// describeFailure is the command that failed with the end of its output.
func describeFailure(check job.CheckResult) string {
	how := fmt.Sprintf("exited %d", check.ExitCode)
	if check.TimedOut {
		how = "timed out after " + text.Duration(check.Duration)
	}
	return strings.TrimSpace(fmt.Sprintf("`%s` %s\n%s", text.Line(check.Command), how, check.Output))
}
