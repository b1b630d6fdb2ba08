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
	PurposeAhead   Purpose = "ahead"   // the part that has finished, while builders still work
	PurposeBase    Purpose = "base"    // was it red before any merge?
	PurposeBisect  Purpose = "bisect"  // which merge turns it red?
	PurposeConfirm Purpose = "confirm" // was it a flaky command, or setup, that failed?
)

// validate reports whether the head of c is green, and while it is red looks
// for the merge to blame.
func (p *pass) validate(c chain) bool {
	if len(p.Plan.Validate) == 0 || len(c) == 1 && len(p.Landings) > 0 {
		return p.verifySettled(c)
	}
	head := p.Validation(c.head().Tree)
	if head.Passed() {
		p.cancelSpares()
		return !p.noteFlakes(c) && p.verifySettled(c) && p.settleDispute(c)
	}
	p.cancelChecks(c)
	if head != nil && p.refuseSuspects(c) {
		return false
	}
	keptBoth := slices.IndexFunc(c, func(l link) bool { return l.settled() && l.merge.Key.Rung != RungGit })
	switch found := p.search(c, PurposeResult); {
	case found > 0 && c[found].settled():
		p.unsettle(c[found], "validate fails: "+p.Validation(c[found].Tree).Result.Detail)
	case found == 0 && keptBoth > 0: // the work may have been meant to turn the base green
		p.unsettle(c[keptBoth], "validate fails, as it does on "+p.Plan.Target+": "+head.Result.Detail)
	case found == 0:
		p.block("validate fails on %s itself, before any work is merged, so no worker is to blame: %s", p.Plan.Target, p.Validation(c[0].Tree).Result.Detail)
	case found > 0:
		p.decide(p.ejection(c[found].task, p.Validation(c[found].Tree)))
	}
	return false
}

// ejection is the refusal of t, whose merge has failed a validation.
func (p *pass) ejection(t *Task, failure *Job) Refused {
	if p.staysRed(failure) {
		p.note("%s", redAdvice(failure).Text)
	}
	return p.refusal(t, Refused{Reason: job.ReasonValidation, Detail: breakage(failure)})
}

func breakage(failure *Job) string { return "breaks the merged tree: " + failure.Result.Detail }

// search returns the index of the link that turns c red, which is 0 for a red base.
// Until that is known, and if the head is green, it returns -1.
//
// It starts budgets.max_checks checks at a time, and waits for them all, so the
// answer does not depend on which ends first. Verdicts are kept by tree. One check
// at a time finds one culprit among n in log2(n) + 2.
func (p *pass) search(c chain, purpose Purpose) int {
	head := len(c) - 1
	green, red := head, head
	for green >= 0 && !p.Validation(c[green].Tree).Passed() {
		green--
	}
	for i := head; i > green; i-- {
		if p.Validation(c[i].Tree) != nil {
			red = i
		}
	}
	slots := max(1, p.Plan.Budgets.MaxChecks)
	switch {
	case green == head || len(p.runningChecks()) > 0 || !p.hasRoom(false) || p.noteFlakes(c):
	case p.Validation(c[head].Tree) == nil:
		p.startValidation(c[head], purpose)
		if p.lastResultFailed() { // where there was one culprit, there may be more
			p.split(c, max(0, green), head, slots-1)
		}
	case green < 0 && red > 0:
		p.startValidation(c[0], PurposeBase)
		p.split(c, 0, red, slots-1)
	case red > green+1:
		p.split(c, green, red, slots)
	case red > 0 && !p.staysRed(p.Validation(c[red].Tree)) && len(p.validations[c[red].Tree]) == 1:
		p.startValidation(c[red], PurposeConfirm)
	default:
		return red
	}
	return -1
}

// split checks up to n links, evenly spread between two others.
func (p *pass) split(c chain, from, to, n int) {
	n = min(n, to-from-1)
	for i := 1; i <= n; i++ {
		if l := c[from+i*(to-from)/(n+1)]; p.Validation(l.Tree) == nil {
			p.startValidation(l, PurposeBisect)
		}
	}
}

func (p *pass) startValidation(l link, purpose Purpose) {
	// A merge that changes nothing has the tree of the one before it.
	if !slices.ContainsFunc(p.Decisions, func(f Fact) bool { j, _ := f.(JobStarted); return j.Tree == l.Tree }) {
		p.start(JobStarted{Kind: job.Validate, Start: l.Commit, Tree: l.Tree, Purpose: purpose, Verified: p.verifiedBy(l.Tree)})
	}
}

func (s *State) lastResultFailed() bool {
	for _, j := range slices.Backward(s.Jobs) {
		if j.Purpose == PurposeResult {
			return j.ended(job.Failed)
		}
	}
	return false
}

func (s *State) runningChecks() []*Job {
	return where(s.running, func(j *Job) bool { return j.Kind == job.Validate })
}

// cancelChecks frees the slots that check something other than a link of c. While
// the head of c has no verdict, a check that was started ahead gives way too.
func (p *pass) cancelChecks(c chain) {
	headWaits := len(c) > 0 && p.Validation(c.head().Tree) == nil
	busyWithHead := headWaits && slices.ContainsFunc(p.running, func(j *Job) bool { return j.Kind == job.Validate && j.Tree == c.head().Tree })
	for _, j := range p.runningChecks() {
		if j.Purpose == PurposePush && len(c) == 0 { // it comes after all links have passed
			continue
		}
		if headWaits && !busyWithHead || !slices.ContainsFunc(c, func(l link) bool { return l.Tree == j.Tree }) {
			p.cancel(j)
		}
	}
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
	authors := where(c.tasks(), func(t *Task) bool { return t.wrote(dispute.Scripts...) })
	if len(authors) == 0 { // a merge made the change
		authors = c.tasks()
	}
	for _, t := range authors {
		if !t.approved() {
			p.decide(Blocked{Worker: t.ID, Reason: job.ReasonApproval, Detail: dispute.Detail})
		}
	}
	return !p.decided()
}
