package report

import (
	"strconv"

	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// isEndedRound reports whether run was a round of a pull request. Its target was
// a branch for that round alone, so a person would not say that it has landed.
func isEndedRound(run *store.Run) bool {
	return run.Invoked.RoundOf != 0 && run.Status == schedule.StatusLanded
}

// roundSteps is what to do about a round that has ended. They name the run,
// since the run that opened the pull request has workers of the same ids.
func roundSteps(run *store.Run) []Step {
	failed := withStatus(run, schedule.TaskFailed)
	if len(failed) == 0 {
		steps := []Step{{"orch review integration --run " + run.ID, "read the work"}}
		if len(run.Deliveries()) > 0 && !run.IsMarkedPushed() {
			steps = append(steps, Step{"orch fix " + strconv.Itoa(run.Invoked.RoundOf), "push it to the pull request"})
		}
		return steps
	}
	steps := text.Each(failed[:min(len(failed), maxStepWorkers)], func(t *schedule.Task) Step {
		step := firstSteps(t)[0]
		return Step{step.Command + " --run " + run.ID, step.Why}
	})
	return append(steps, Step{"orch fix " + strconv.Itoa(run.Invoked.RoundOf), "try its comments and checks again; --allow adds to what the agent may write"})
}
