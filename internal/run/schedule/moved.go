package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
)

// verifyOnTarget reports whether the work in c that is older than the start of c
// still passes its verification, now that it is merged there. Work that does not
// gets a new start on the target's tip.
func (p *pass) verifyOnTarget(c chain) bool {
	green := true
	for _, l := range c[1:] {
		t := l.task
		if p.decided() || len(t.Spec.Verification) == 0 || len(t.Result().Files) == 0 || t.writtenOn() == c[0].Tree || p.verifiesByValidate(t) {
			continue
		}
		j := p.verification(t, l)
		green = green && j.Passed()
		switch {
		case j.Passed():
		case !j.ended(job.Failed):
			p.startVerification(t, l)
		case t.Spec.Branch != "": // its commits are not the run's to move
			p.decide(p.refusal(t, Refused{Reason: job.ReasonVerification, Detail: p.failsOnTarget(j)}))
		default:
			p.decide(t.outdate(p.failsOnTarget(j)))
		}
	}
	return green
}

func (s *State) failsVerification(l link) bool { return s.verification(l.task, l).ended(job.Failed) }

func (s *State) failsOnTarget(j *Job) string {
	return "on the new tip of " + s.Plan.Target + ", " + j.Result.Detail
}

// writtenOn is the tree that the target had when the task's commit was made, or adopted.
func (t *Task) writtenOn() string {
	first := slices.IndexFunc(t.Jobs, func(j *Job) bool { return j.Result != nil && j.Result.Commit == t.Result().Commit })
	return t.Jobs[first].targetTree
}
