package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
)

// A rung's merge is checked with the rest of the chain, at its head. So the
// checks run once however many conflicts there were, unless one fails.

// verified is a worker's verification having run on a merged tree.
type verified struct{ worker, tree string }

// settled reports whether the link's own merge needed a rung.
func (l link) settled() bool { return l.merge != nil && len(l.merge.Settled) > 0 }

// unsettle gives the conflicts of l to the next rung. Those of a replay are part
// of the task's work by now, so they go to its agent.
func (p *pass) unsettle(l link, detail string) {
	if l.settled() {
		p.decide(Unsettled{Worker: l.task.ID, Key: l.merge.Key, Detail: detail})
	} else {
		p.decide(p.refusal(l.task, Refused{Reason: job.ReasonValidation, Detail: "its conflicts were settled, but " + detail}))
	}
}

// settlement is a link of a chain, by its index, with the paths that rungs have settled on the way to it.
type settlement struct {
	index int
	paths map[string]bool
}

func (s *State) settlements(c chain) (found []settlement) {
	for i, l := range c {
		merges := s.settledIn(l)
		if len(merges) == 0 {
			continue
		}
		paths := map[string]bool{}
		for _, m := range merges {
			for _, h := range m.Settled {
				paths[h.Path] = true
			}
		}
		for _, f := range l.task.Result().Files {
			paths[f.Path] = paths[f.Path] || f.Status == "D" // the other side knows a renamed file by its old name
		}
		found = append(found, settlement{i, paths})
	}
	return found
}

// verifySettled reports whether the conflicts that rungs have settled in c leave
// the verification of each side green.
func (p *pass) verifySettled(c chain) bool {
	settlements := p.settlements(c)
	green := true
	for i, l := range c {
		if l.task == nil || len(l.task.Spec.Verification) == 0 || p.verifiesByValidate(l.task) {
			continue
		}
		var involved []int
		for _, s := range settlements {
			wrote := slices.ContainsFunc(l.task.Result().Files, func(f job.FileChange) bool { return s.paths[f.Path] })
			if s.index == i || s.index > i && wrote {
				involved = append(involved, s.index)
			}
		}
		if len(involved) > 0 {
			green = p.verifySide(l.task, c, involved) && green
		}
		if p.decided() {
			return false
		}
	}
	return green
}

// verifySide is verifySettled for one worker, who is a side of the links at the given indexes.
func (p *pass) verifySide(t *Task, c chain, involved []int) bool {
	passes := func(l link) bool { return l.Tree == t.Result().Tree || p.verification(t, l).Passed() }
	if slices.ContainsFunc(c[involved[len(involved)-1]:], passes) {
		return true
	}
	if !p.verification(t, c.head()).ended(job.Failed) {
		p.startVerification(t, c.head())
		return false
	}
	for _, i := range involved {
		switch j := p.verification(t, c[i]); {
		case passes(c[i]):
			continue
		case j.ended(job.Failed):
			p.unsettle(c[i], "the verification of "+t.ID+" fails: "+j.Result.Detail)
		default:
			p.startVerification(t, c[i])
		}
		return false
	}
	return true
}

// verification returns the latest run of t's verification on the tree of l, if it
// still counts. A failure that may not be the tree's counts until the run is resumed.
func (s *State) verification(t *Task, l link) *Job {
	j := s.verifications[verified{t.ID, l.Tree}]
	if j == nil || !same(j.checks, s.checksOf(t)) || j.ended(job.Failed) && !s.staysRed(j) && j.FinishedAt.Before(s.ResumedAt) {
		return nil
	}
	return j
}

func (p *pass) startVerification(t *Task, l link) { p.startVerificationFor("", t, l) }

func (p *pass) startVerificationFor(purpose Purpose, t *Task, l link) {
	busy := slices.ContainsFunc(p.running, func(j *Job) bool { return j.Kind == job.Verify && j.Worker == t.ID })
	if !busy && p.hasRoom(false) {
		p.start(JobStarted{Kind: job.Verify, Worker: t.ID, Attempt: t.Current().Number, Start: l.Commit, Tree: l.Tree, Purpose: purpose})
	}
}
