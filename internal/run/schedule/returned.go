package schedule

import "github.com/orch/orch/internal/job"

// A refusal goes back into the conversation of the agent that did the work, which
// still knows it, before a fresh attempt is paid for. The work then takes all of
// its gates and reviews again.

// maxReturns is how often one attempt's work may go back.
const maxReturns = 2

// paid reports whether f is a refusal that has cost an attempt.
func paid(f taskFact) bool {
	refused, ok := f.(Refused)
	return ok && !refused.Returned
}

// conversed reports whether the task's work was made in a conversation that can go on.
func (t *Task) conversed() bool {
	return t.Work != nil && !t.Adopted() && t.maker().Result.Conversation.ID != ""
}

// mayReturn reports whether a refusal for reason can go back within the attempt.
func (t *Task) mayReturn(reason job.Reason) bool {
	mendable := reason == job.ReasonScope || reason == job.ReasonVerification || reason == job.ReasonReview
	returns := all[Refused](t.since(func(f taskFact) bool { return paid(f) || resetsAttempts(f) }))
	return mendable && len(returns) < maxReturns && t.conversed()
}

// returned reports whether the task's work has gone back to its agent, which has yet to start.
func (t *Task) returned() bool {
	return latest[Refused](t.since(func(f taskFact) bool { return is[JobStarted](f) || resetsAttempts(f) })).Returned
}
