package sim

import (
	"fmt"
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
)

// comment sends a round on the work of t, and at times on another's file too, as `orch review --serve` does.
func (w *world) comment(t *schedule.Task, live bool) {
	id := fmt.Sprint(len(w.events))
	round := schedule.SendComments{Comments: []schedule.Comment{
		{Comment: job.Comment{ID: id, File: t.ID, Line: 1, Text: "mend this"}, Worker: t.ID, Tree: t.Result().Tree},
	}}
	if oneIn(w.rand, 2) {
		round.Comments = append(round.Comments, schedule.Comment{Comment: job.Comment{ID: id + "b", File: pick(w.rand, w.state.Tasks...).ID, Text: "and this"}})
	}
	if !w.send(round, live) || live {
		return
	}
	if ids, _ := w.commentsOfAll(); !slices.Contains(ids, id) || !slices.Contains(ids, round.Comments[len(round.Comments)-1].ID) {
		violate("a part of the round %+v is lost", round)
	}
	if facts, err := w.state.Grant(round); len(facts) > 0 || err != nil {
		violate("sending a round again gives %v, %v", facts, err)
	}
}

func (w *world) commentsOfAll() (ids []string, numbers []int) {
	for _, t := range w.state.Tasks {
		for _, c := range t.Comments() {
			ids, numbers = append(ids, c.ID), append(numbers, c.Number)
		}
	}
	return ids, numbers
}

// replyTo is what a worker says about the comments in its brief.
func (w *world) replyTo(j job.Job) []job.Disposition {
	var replies []job.Disposition
	for _, c := range j.Briefing.Comments {
		replies = append(replies, job.Disposition{Finding: fmt.Sprint("Comment ", c.Number), Applied: true})
	}
	if _, numbers := w.commentsOfAll(); len(slices.Compact(slices.Sorted(slices.Values(numbers)))) != len(numbers) {
		violate("two comments share a number: %v", numbers)
	}
	return replies
}

// checkCommentsAreAnswered holds that no work lands whose worker has not had its say on each comment,
// unless a person has done that work.
func (w *world) checkCommentsAreAnswered(t *schedule.Task) {
	for _, c := range t.Comments() {
		if c.On == nil || c.Rework == nil || c.Reply == nil && !w.fixed[t.ID] {
			violate("%s lands with no answer to comment %d", t.ID, c.Number)
		}
	}
}
