package schedule

import (
	"cmp"
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// This file holds the rules for work whose commit message a hook has refused. The
// task is blocked, and its next job commits the same files without running the worker.

// describeCommit tells j, a [job.Work], what earlier jobs and the person have left for its commit.
func (t *Task) describeCommit(j *job.Job) {
	j.CommitMessage = t.givenMessage()
	if j.Carry.Commit != "" {
		j.Briefing.CommitMessage = t.writtenMessage()
	}
	// A command's files say nothing of what it would write on another start.
	if done := t.lacksOnlyMessage(); done != nil && (t.keepsWork() || done.Result.Base == j.Start) {
		j.Finished, j.Carry = *done.Result, done.Result.Change()
	}
}

// writtenMessage is the worker's latest commit message for the task as it is now written, or "".
func (t *Task) writtenMessage() (message string) {
	for _, work := range jobsIn(t.since(is[rewritten]), job.Work) {
		message = cmp.Or(work.Result.Report.CommitMessage, message)
	}
	return message
}

// givenMessage is the commit message that a person has given for the task as it is now written, or "".
func (t *Task) givenMessage() (message string) {
	var asked bool
	for _, f := range t.since(is[rewritten]) {
		switch f := f.(type) {
		case Blocked:
			asked = f.Reason == job.ReasonMessage
		case Answered:
			if asked {
				message, asked = f.Answer.Answer, false
			}
		}
	}
	return message
}

// lacksOnlyMessage returns the job whose message was refused, unless more has been asked of the task since.
func (t *Task) lacksOnlyMessage() *Job {
	for _, f := range slices.Backward(t.history) {
		switch f := f.(type) {
		case Blocked, Answered, renewed, Outdated, Opened, JobStarted:
		case jobEnded:
			if f.ended(job.Blocked) && f.Result.Reason == job.ReasonMessage {
				return f.Job
			} else if !f.ended(job.Interrupted) {
				return nil
			}
		default:
			return nil
		}
	}
	return nil
}

// staysTheSame reports whether spec asks for the work that the task has. A new
// commit_prefix does, if that work waits for its message.
func (t *Task) staysTheSame(spec plan.Worker) bool {
	if t.lacksOnlyMessage() != nil {
		spec.CommitPrefix = t.Spec.CommitPrefix
	}
	return sameTask(t.Spec, spec)
}
