package queue

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
)

// Verdict is a run's verdict on a tree, which holds for all runs with the same Checks.
type Verdict struct {
	schedule.Verdict
	Checks string `json:"checks"`
	// Joined is the value of [Queue.Joined] when it became known.
	Joined int `json:"joined"`
}

// keptVerdicts bounds a queue that never empties. Its target has long moved on from the oldest.
const keptVerdicts = 256

func (q *Queue) learn(checks string, verdicts []schedule.Verdict) {
	for _, v := range verdicts {
		if !slices.ContainsFunc(q.Verdicts, func(known Verdict) bool { return known.By == v.By }) {
			q.Verdicts = append(last(q.Verdicts, keptVerdicts-1), Verdict{Verdict: v, Checks: checks, Joined: q.Joined})
		}
	}
	// While the target fails too, a failure says nothing about the work.
	if tip := q.verdict(q.Tip.Tree, checks); tip != nil && tip.failed() {
		for i, v := range q.Verdicts {
			q.Verdicts[i].StaysRed = v.StaysRed && v.Checks != checks
		}
	}
}

func (v Verdict) failed() bool { return v.Result.Outcome != job.Passed }

// verdict returns the verdict that counts for a tree, or nil: one that stays red, or else the latest.
func (q *Queue) verdict(tree, checks string) (counts *Verdict) {
	for i, v := range q.Verdicts {
		if v.Tree == tree && v.Checks == checks && (counts == nil || !counts.StaysRed) {
			counts = &q.Verdicts[i]
		}
	}
	return counts
}

func (q *Queue) targetFails(e *Entry) bool {
	v := q.verdict(q.Tip.Tree, e.Checks)
	return v != nil && v.failed()
}

// verdictsFor returns the verdicts that e's run is to take for its own. A failure
// whose cause may lie outside the tree does not hold for a run that has joined since.
func (q *Queue) verdictsFor(e *Entry) []schedule.Verdict {
	var verdicts []schedule.Verdict
	for i, v := range q.Verdicts {
		holds := v.Green() || v.StaysRed || v.failed() && e.Number <= v.Joined
		if holds && q.verdict(v.Tree, e.Checks) == &q.Verdicts[i] {
			verdicts = append(verdicts, v.Verdict)
		}
	}
	return verdicts
}
