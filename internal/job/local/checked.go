package local

import (
	"context"
	"fmt"

	"github.com/orch/orch/internal/job"
)

// executeUnlessChecked takes the word of the checks that j's tree has passed already.
func (l *Local) executeUnlessChecked(ctx context.Context, j job.Job, out job.Output) (job.Result, error) {
	if len(j.Checked) == 0 {
		return l.execute(ctx, j, out)
	}
	_, err := fmt.Fprintln(out.Log, "orch: this tree has passed the same commands as a worker's verification, whose log has their output")
	return job.Result{Outcome: job.Passed, Executor: "run", Checks: j.Checked}, err
}
