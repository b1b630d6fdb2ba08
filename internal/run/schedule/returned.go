package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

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

// spent is what the agent has used in an attempt, since a person last asked it for more.
func (t *Task) spent(attempt int) (spent job.Spent) {
	for _, j := range jobsIn(t.since(is[SentBack]), job.Work) {
		if j.Attempt == attempt {
			spent.Steps += j.Result.Usage.Steps
			spent.Time += j.Result.Worked
		}
	}
	return spent
}

// goesOn reports whether the task's next job belongs to the current attempt: its work
// has gone back to the agent, or a person has told or allowed it something.
func (t *Task) goesOn() bool {
	since := t.since(func(f taskFact) bool {
		started, _ := f.(JobStarted)
		return started.Kind == job.Work
	})
	asked := slices.ContainsFunc(since, is[SentBack]) || t.Current().Stage == StageInterrupted && slices.ContainsFunc(since, is[Allowed])
	ended := slices.ContainsFunc(since, func(f taskFact) bool { return is[Refused](f) || resetsAttempts(f) })
	return t.returned() || asked && !ended
}

// noteLeftOut tells the person what a refusal for its scope takes out of t's work,
// which may then pass in the same attempt as if it had never held more.
func (p *pass) noteLeftOut(t *Task, r Refused) {
	if r.Returned && len(r.Violations) > 0 {
		paths := text.Each(r.Violations, func(v job.Violation) string { return v.Path })
		p.note("%s changed %s, out of its scope, and had that taken out of its work (commit %.12s has it); `orch allow %[1]s PATH` widens the scope",
			t.ID, text.Paths(paths, 5), t.Result().Commit)
	}
}

// worksOn counts the jobs in which the task's agent has worked on an attempt.
func (t *Task) worksOn(attempt int) int {
	return len(where(t.Jobs, func(j *Job) bool { return j.Kind == job.Work && j.Attempt == attempt }))
}
