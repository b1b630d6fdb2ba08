package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/job"
)

// Purpose is why the validate commands run on a tree.
type Purpose string

// The purposes.
const (
	PurposeResult  Purpose = "result"  // the merged result
	PurposeBase    Purpose = "base"    // was it red before any merge?
	PurposeBisect  Purpose = "bisect"  // which merge turns it red?
	PurposeConfirm Purpose = "confirm" // was it a flaky command, or setup, that failed?
)

// validate reports whether the head of c is green, and while it is red looks
// for the merge to blame. Verdicts are kept by tree, so one culprit among n
// workers costs log2(n) + 3 executions, the last green one included.
func (p *pass) validate(c chain) bool {
	if len(p.Plan.Validate) == 0 || len(c) == 1 && len(p.Landings) > 0 {
		return true
	}
	head := len(c) - 1
	if p.Validation(c[head].Tree) == nil {
		return p.startValidation(c[head], PurposeResult)
	}
	if p.noteFlakes(c) {
		return false
	}
	green := head
	for green >= 0 && !p.Validation(c[green].Tree).Passed() {
		green--
	}
	switch base := p.Validation(c[0].Tree); {
	case green == head:
		return p.settleDispute(c)
	case green < 0 && base == nil:
		return p.startValidation(c[0], PurposeBase)
	case green < 0:
		return p.block("validate fails on %s itself, before any work is merged, so no worker is to blame: %s", p.Plan.Target, base.Result.Detail)
	}

	red := green + 1
	for p.Validation(c[red].Tree) == nil {
		red++
	}
	if red > green+1 {
		return p.startValidation(c[(green+red)/2], PurposeBisect)
	}
	failure := p.Validation(c[red].Tree)
	if p.staysRed(failure) {
		p.decide(redAdvice(failure))
	} else if len(p.validations[c[red].Tree]) == 1 {
		return p.startValidation(c[red], PurposeConfirm)
	}
	detail := "breaks the merged tree: " + failure.Result.Detail
	p.decide(p.refusal(c[red].task, Refused{Reason: job.ReasonValidation, Detail: detail}))
	return false
}

func (p *pass) startValidation(l link, purpose Purpose) bool {
	busy := slices.ContainsFunc(p.running, func(j *Job) bool { return j.Kind == job.Validate })
	if !busy && p.hasRoom(false) {
		p.start(JobStarted{Kind: job.Validate, Start: l.Commit, Tree: l.Tree, Purpose: purpose})
	}
	return false
}

// noteFlakes reports whether it found a new tree that was red and then green.
func (p *pass) noteFlakes(c chain) bool {
	for _, l := range c {
		runs := p.validations[l.Tree]
		if len(runs) < 2 || !runs[len(runs)-1].Passed() {
			continue
		}
		text := fmt.Sprintf("flaky validate: `%s` failed and then passed on the same tree, %.12s", cmp.Or(runs[0].failedCheck(), "setup"), l.Tree)
		if !slices.Contains(p.Notes, text) {
			p.decide(Noted{text})
			return true
		}
	}
	return false
}

// settleDispute reports whether the head of c, which is green, may go on. If it
// is green only by scripts that the work has changed, their authors' work waits
// for a person.
func (p *pass) settleDispute(c chain) bool {
	dispute := p.Validation(c.head().Tree).Result.Dispute
	if dispute == nil {
		return true
	}
	authors := slices.DeleteFunc(slices.Clone(c[1:]), func(l link) bool {
		return !slices.ContainsFunc(l.task.Result().Files, func(f job.FileChange) bool { return slices.Contains(dispute.Scripts, f.Path) })
	})
	if len(authors) == 0 { // a merge made the change
		authors = c[1:]
	}
	for _, l := range authors {
		if t := l.task; t.approvedTree() != t.verdictSubject() {
			p.decide(Blocked{Worker: t.ID, Reason: job.ReasonApproval, Detail: dispute.Detail})
		}
	}
	return !p.decided()
}
