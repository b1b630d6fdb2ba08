package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
)

// This file holds the rules that read a task's history. Apply never calls them.

// all returns the facts of type F.
func all[F taskFact](facts []taskFact) (found []F) {
	for _, f := range facts {
		if fact, ok := f.(F); ok {
			found = append(found, fact)
		}
	}
	return found
}

// latest returns the last fact of type F, or the zero value.
func latest[F taskFact](facts []taskFact) (zero F) {
	for _, f := range slices.Backward(facts) {
		if fact, ok := f.(F); ok {
			return fact
		}
	}
	return zero
}

// since returns the task's facts after the last one for which ends is true.
func (t *Task) since(ends func(taskFact) bool) []taskFact {
	for i, f := range slices.Backward(t.history) {
		if ends(f) {
			return t.history[i+1:]
		}
	}
	return t.history
}

func is[F taskFact](f taskFact) bool {
	_, ok := f.(F)
	return ok
}

// startsOver reports whether f begins a new [Round].
func startsOver(f taskFact) bool { return is[Invalidated](f) || is[Adopted](f) || is[rewritten](f) }

// resetsAttempts reports whether f gives the task all of its attempts again.
func resetsAttempts(f taskFact) bool {
	r, ok := f.(renewed)
	return ok && r.wasLost || startsOver(f) || is[Outdated](f)
}

// jobsIn returns the jobs of the given kinds that ended among facts.
func jobsIn(facts []taskFact, kinds ...job.Kind) []*Job {
	var jobs []*Job
	for _, f := range facts {
		if ended, ok := f.(jobEnded); ok && slices.Contains(kinds, ended.Kind) {
			jobs = append(jobs, ended.Job)
		}
	}
	return jobs
}

// RefusedByFinalReview reports whether the task's last refusal was the final review's.
func (t *Task) RefusedByFinalReview() bool { return latest[Refused](t.history).FinalReview }

// refusals is how many attempts the task has used up.
func (t *Task) refusals() int {
	return len(where(t.since(func(f taskFact) bool { return resetsAttempts(f) || isRound(f) }), paid))
}

// givenUp reports whether the task has failed by a person's word.
func (t *Task) givenUp() bool { return t.Status == TaskFailed && latest[Refused](t.history).GivenUp }

// rejected reports whether a person has rejected any work on the task as it is now written.
func (t *Task) rejected() bool {
	return slices.ContainsFunc(all[Refused](t.since(is[rewritten])), func(r Refused) bool { return r.GivenUp && r.Reason == job.ReasonReview })
}

// startsOnTop reports whether the next attempt starts from all accepted work
// before it, since the task has clashed with that work, or was built on it.
func (t *Task) startsOnTop() bool {
	return slices.ContainsFunc(t.since(is[rewritten]), func(f taskFact) bool {
		switch f := f.(type) {
		case Blocked:
			return f.Reason == job.ReasonConflict
		case Refused:
			return f.Reason == job.ReasonConflict || f.Reason == job.ReasonValidation
		case Adopted:
			return len(f.BuiltOn) > 0
		}
		return false
	})
}

// FailsWithOthers reports whether the task is held up by a clash with the work before it,
// or by a failure to mend one.
func (t *Task) FailsWithOthers() bool {
	return t.Reason == job.ReasonConflict || t.Reason == job.ReasonValidation || t.Reason == job.ReasonSetup && t.startsOnTop()
}

// WorkBehind returns the task's last commit if tip, where its branch is, is only the
// start of a later attempt that saved nothing. Otherwise it returns "".
func (t *Task) WorkBehind(tip string) string {
	reset := false
	for _, j := range slices.Backward(t.Jobs) {
		switch {
		case j.Result == nil:
			return ""
		case !j.Kind.GatesWork():
		case j.Result.Commit == "":
			reset = reset || j.Start == tip
		case reset:
			return j.Result.Commit
		default:
			return ""
		}
	}
	return ""
}

// mayStart reports whether a person's approval to start holds. Running again
// needs a new one, because the command may not be idempotent.
func (t *Task) mayStart() bool {
	var approved, hasRun bool
	var tip string
	for _, f := range t.history {
		switch f := f.(type) {
		case Approved:
			approved = approved || f.Tree == ""
		case JobStarted:
			hasRun = true
		case rewritten:
			approved = false
		case Adopted:
			approved, tip = approved && (tip == "" || tip == f.Commit), f.Commit
		}
		if hasRun && resetsAttempts(f) {
			approved = false
		}
	}
	return approved
}

// approvedTree is the [Task.verdictSubject] that a person has accepted, or "".
func (t *Task) approvedTree() string {
	for _, f := range slices.Backward(t.history) {
		if approved, ok := f.(Approved); ok && approved.Tree != "" {
			return approved.Tree
		}
		if refused, ok := f.(Refused); ok && refused.Reason == job.ReasonReview {
			break
		}
	}
	return ""
}

// approved reports whether a person has accepted the task's work as it is now.
func (t *Task) approved() bool {
	tree := t.approvedTree()
	return tree == t.verdictSubject() || t.HasDiffOf(tree)
}

// lastReview returns the latest review in a role that still counts, or nil. One
// that could not be held counts until the task is renewed.
func (t *Task) lastReview(role string) *Job {
	var last *Job
	for _, f := range t.since(is[rewritten]) {
		switch f := f.(type) {
		case jobEnded:
			if f.Kind == job.Review && f.Role == role {
				last = f.Job
			}
		case told: // the work is now held to more
			if !f.Notice {
				last = nil
			}
		case reviewerChanged:
			if f.role == role {
				last = nil
			}
		case renewed:
			if last.ended(job.Blocked) {
				last = nil
			}
		}
	}
	return last
}

// wantsTestReview reports whether any attempt of this round asked for a review
// of its tests. Otherwise a retry could drop the review by not asking.
func (t *Task) wantsTestReview() bool {
	return slices.ContainsFunc(jobsIn(t.since(startsOver), job.Work, job.Check), func(j *Job) bool { return j.Result.Report.RequiresTestReview })
}

// landedCommit is the commit that was the task's work when it last landed, unless the target has lost it.
func (t *Task) landedCommit() string { return latest[landed](t.since(is[Lost])).commit }

// lostCommit is the commit that had landed when the target last lost the task's work, or "".
func (t *Task) lostCommit() string {
	return latest[landed](t.history[:len(t.history)-len(t.since(is[Lost]))]).commit
}
