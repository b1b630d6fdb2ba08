package schedule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// The tests that a task of `orch run` fails may fail on the target too. The task may be
// meant to mend them, so its agent is told, and goes on for as long as it changes the failure.

// timings matches what differs between two runs of the same tests.
var timings = text.Pattern(`\d+\.\d+|\d+ ?m?s\b`)

// weighTarget completes the refusal of t's failed work with how the target fares under
// the same checks. It reports whether that is known, and otherwise has them run there.
func (p *pass) weighTarget(t *Task, r *Refused) bool {
	command := t.Work.failedCheck()
	if p.Invoked.Task == "" || r.Reason != job.ReasonVerification || command == "" || t.Work.Tree != p.Base.Tree {
		return true
	}
	base := link{Snapshot: p.Base}
	onTarget := p.verification(t, base)
	if onTarget == nil {
		p.startVerificationFor(PurposeBase, t, base)
		return false
	}
	if onTarget.failedCheck() != command {
		return true
	}
	red := fmt.Sprintf("`%s` fails on %s too, without this work", text.Line(command), p.Plan.Target)
	told := slices.ContainsFunc(all[Refused](t.since(resetsAttempts)), func(earlier Refused) bool { return strings.HasPrefix(earlier.Detail, red) })
	p.note("`%s` already fails on %s at %s, so only work that mends that can pass", text.Line(command), p.Plan.Target, text.ShortID(p.Base.Commit))
	if told && r.Retry && failAlike(t.Work, onTarget) {
		red += ", and in the same way, so no more attempts are spent"
		r.Retry, r.Returned, r.Afresh = false, false, t.Conversation().ID != ""
	}
	r.Detail = red + ". With it, " + r.Detail
	return true
}

// failAlike reports whether the checks that failed two jobs printed the same. Silence shows nothing.
func failAlike(a, b *Job) bool {
	printed := func(j *Job) string {
		return timings().ReplaceAllString(j.Result.Checks[len(j.Result.Checks)-1].Output, "")
	}
	return printed(a) != "" && printed(a) == printed(b)
}
