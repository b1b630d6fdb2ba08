package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
)

// A suspect's agent mends its work while the other builders still run. What it
// writes is a spare: the accepted work stands, and the spare replaces it only if
// the suspect is ejected.

// Promoted is a spare becoming its task's next attempt. It is then replayed like any finished work.
type Promoted struct {
	Worker string `json:"worker"`
	Job    job.ID `json:"job"`
}

func (f Promoted) apply(s *State, _ time.Time) error {
	j, t := s.jobs[f.Job], s.tasks[f.Worker]
	if j == nil || t == nil || j.Result == nil {
		return fmt.Errorf("job %q does not fit the run", f.Job)
	}
	t.Jobs, t.Report, t.history = append(t.Jobs, j), j.Result.Report, append(t.history, j.JobStarted)
	t.beginAttempt(Attempt{Number: j.Attempt, Stage: StageSuperseded, Inputs: j.Inputs, Change: j.Result.Change()})
	return nil
}

// spare returns the job that was started to mend the task's present work, or nil.
func (t *Task) spare() *Job {
	if n := len(t.spares); n > 0 && t.spares[n-1].Subject.Commit == t.Result().Commit && !slices.Contains(t.Jobs, t.spares[n-1]) {
		return t.spares[n-1]
	}
	return nil
}

// nextAttempt is a number that no attempt or spare of the task has had.
func (t *Task) nextAttempt() int {
	last := t.Current().Number
	if t.goesOn() {
		return last
	}
	for _, j := range t.spares {
		last = max(last, j.Attempt)
	}
	return last + 1
}

// startSpares has one suspect's agent work on top of the part of c that comes before it.
func (p *pass) startSpares(c chain) {
	for _, t := range p.inPhase(archetypes.Builder) {
		wanted := t.keepsWork() && t.Status == TaskPassed && t.spare() == nil && !t.Spec.Approval && p.suspicion(t) != nil
		if !wanted || !p.refusal(t, Refused{}).Retry || p.overBudget() || !p.hasRoom(true) {
			continue
		}
		before := slices.DeleteFunc(slices.Clone(c), func(l link) bool { return l.task != nil && l.task.rank > t.rank })
		p.start(JobStarted{
			Kind: job.Work, Spare: true, Worker: t.ID, Attempt: t.nextAttempt(),
			Start: before.head().Commit, Tree: before.head().Tree, Inputs: before.inputs(), Subject: t.Result().Change(),
		})
		return
	}
}

// useSpare reports whether t, which is to be tried again, waits for its spare or has been given it.
func (p *pass) useSpare(t *Task) bool {
	j := t.spare()
	switch {
	case j == nil:
		return false
	case t.Reason != job.ReasonValidation: // something else is asked of it now
		if j.Result == nil {
			p.cancel(j)
		}
		return j.Result == nil
	case j.Result == nil:
		return true
	case j.leftOwnFiles():
		p.decide(Promoted{Worker: t.ID, Job: j.ID})
		return true
	}
	return false
}

// cancelSpares stops the spares that still run, once the result is green without them.
func (p *pass) cancelSpares() {
	for _, j := range p.running {
		if j.Spare {
			p.cancel(j)
		}
	}
}
