package queue

import (
	"slices"

	"github.com/orch/orch/internal/run/schedule"
)

// serve gives each entry its turn.
func (q *Queue) serve() {
	if len(q.Entries) == 0 {
		q.Verdicts = nil
		return
	}
	asked := map[*Entry]schedule.Snapshot{}
	for i, e := range q.Entries {
		asked[e], e.Turn = e.Turn.Check, schedule.Turn{Place: i + 1, Own: e.Turn.Own}
	}
	switch first := q.Entries[0]; {
	case first.Turn.Own:
	// On a red target every batch is red, unless one run's work mends it.
	case first.Offer.Alone || q.Tip.Commit == "" || q.targetFails(first):
		q.giveOwnTurn()
	default:
		q.serveStack(asked)
	}
	for _, e := range q.Entries {
		if e.Offer.Ready != e.Turn.Land.Commit {
			e.Offer.Ready = ""
		}
	}
}

// giveOwnTurn leaves the target to the first entry, once no other has a check under way.
func (q *Queue) giveOwnTurn() {
	if !slices.ContainsFunc(q.Entries[1:], checking) {
		q.Entries[0].Turn = schedule.Turn{Place: 1, Own: true}
	}
}

func checking(e *Entry) bool { return e.Offer.Checking || e.Turn.Check.Commit != "" }

// stack is entries that each have their work on top of the one before. Any first
// part of it is a batch.
type stack []*Entry

func (s stack) head() schedule.Snapshot { return s[len(s)-1].Offer.Head }

// serveStack lands or checks the next batch. asked has the checks that were given out before.
func (q *Queue) serveStack(asked map[*Entry]schedule.Snapshot) {
	s, whole := q.stack()
	green, red := q.bounds(s)
	q.keepChecks(s, green, asked)
	busy := slices.ContainsFunc(q.Entries, checking)
	switch {
	case green == 1 && !busy, green == 0 && red == 1:
		q.giveOwnTurn()
	case green > 0:
		for _, e := range s[:green] {
			e.Turn.Land = s[:green].head()
		}
	case whole && (len(s) == 0 || len(s) == 1 && s[0].Turn.Check.Commit == ""):
		q.giveOwnTurn()
	case busy:
	case red > 0:
		ways := min(s[0].MaxChecks+1, red)
		for part := 1; part < ways; part++ {
			q.check(s[:red*part/ways])
		}
	case whole:
		q.check(s)
	}
}

// bounds returns the length of the longest green batch, and that of the shortest
// red one beyond it. Either is 0 if there is none.
func (q *Queue) bounds(s stack) (green, red int) {
	for n := len(s); n > 0; n-- {
		switch missing, failed := q.judge(s[:n]); {
		case failed:
			red = n
		case len(missing) == 0:
			return n, red
		}
	}
	return 0, red
}

// keepChecks lets the checks go on that a batch beyond the green one still lacks.
func (q *Queue) keepChecks(s stack, green int, asked map[*Entry]schedule.Snapshot) {
	for n := green + 1; n <= len(s); n++ {
		missing, _ := q.judge(s[:n])
		for _, e := range s[green:] {
			if asked[e] == s[:n].head() && slices.Contains(missing, e.Checks) {
				e.Turn.Check = asked[e]
			}
		}
	}
}

// stack asks each entry to merge onto those ahead, and returns the ones that have.
// It passes over those that conflict, or go alone. whole says that none is still merging.
func (q *Queue) stack() (s stack, whole bool) {
	onto := q.Tip
	for _, e := range q.Entries {
		if e.Offer.Alone {
			continue
		}
		e.Turn.Onto = onto
		if e.Offer.Onto != onto.Commit {
			return s, false
		}
		if e.Offer.Head.Commit != "" {
			s, onto = append(s, e), e.Offer.Head
		}
	}
	return s, true
}

// judge holds a batch to the checks of each of its entries. It returns those that
// have yet to run, and whether any has failed.
func (q *Queue) judge(batch stack) (missing []string, failed bool) {
	var judged []string
	for _, e := range batch {
		if slices.Contains(judged, e.Checks) {
			continue
		}
		judged = append(judged, e.Checks)
		if v := q.verdict(batch.head().Tree, e.Checks); v == nil {
			missing = append(missing, e.Checks)
		} else if !v.Green() {
			failed = true
		}
	}
	return missing, failed
}

// check gives each missing check of a batch to the last entry in it that has those
// checks, as far as the first entry's limit allows.
func (q *Queue) check(batch stack) {
	missing, _ := q.judge(batch)
	slots := batch[0].MaxChecks
	for _, e := range q.Entries {
		if checking(e) {
			slots--
		}
	}
	for _, e := range slices.Backward(batch) {
		if i := slices.Index(missing, e.Checks); i >= 0 && slots > 0 && !checking(e) {
			e.Turn.Check, missing, slots = batch.head(), slices.Delete(missing, i, i+1), slots-1
		}
	}
}
