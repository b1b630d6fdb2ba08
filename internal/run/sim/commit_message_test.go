package sim

import "github.com/orch/orch/internal/job"

// judgeMessage stands for a hook that now and then refuses a worker's commit message, and never a person's.
func (w *world) judgeMessage(j job.Job, result job.Result) job.Result {
	if done := j.Finished; done.Commit != "" {
		switch {
		case done.Reason != job.ReasonMessage || j.Carry != done.Change():
			violate("%s is to commit work that does not wait for its message", j.ID)
		case j.Worker.Run != "" && done.Base != j.Start:
			violate("%s is to commit what a command wrote on another start", j.ID)
		}
	}
	if result.Outcome == job.Passed && j.CommitMessage == "" && w.chance(w.rates.outage) {
		result.Outcome, result.Reason, result.Detail = job.Blocked, job.ReasonMessage, "want a type"
	}
	return result
}
