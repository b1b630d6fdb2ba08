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
	first := q.Entries[0]
	// On a red target every batch is red, unless one run's work mends it.
	if !first.Turn.Own && (q.targetFails(first) || first.Offer.Alone || q.Tip.Commit == "" || !q.serveStack(asked)) {
		first.Turn.Own = !slices.ContainsFunc(q.Entries[1:], checking)
	}
	for _, e := range q.Entries {
		if e.Turn.Own {
			e.Turn = schedule.Turn{Place: 1, Own: true}
		}
		if e.Offer.Ready != e.Turn.Land.Commit {
			e.Offer.Ready = ""
		}
	}
}

func checking(e *Entry) bool { return e.Offer.Checking || e.Turn.Check.Commit != "" }

// stack is entries that each have their work on top of the one before. Any first
// part of it is a batch.
type stack []*Entry

func (s stack) head() schedule.Snapshot { return s[len(s)-1].Offer.Head }

// serveStack lands or checks the next batch. It reports false if the first entry
// is to go on alone. asked has the checks that were given out before.
func (q *Queue) serveStack(asked map[*Entry]schedule.Snapshot) bool {
	s, whole := q.stack()
	green, red := 0, 0 // the lengths of the longest green batch and, after that, the shortest red one
	for n := len(s); n > 0 && green == 0; n-- {
		switch missing, failed := q.judge(s[:n]); {
		case failed:
			red = n
		case len(missing) == 0:
			green = n
		}
	}
	for n := green + 1; n <= len(s); n++ {
		missing, _ := q.judge(s[:n])
		for _, e := range s[green:] {
			if asked[e] == s[:n].head() && slices.Contains(missing, e.Checks) {
				e.Turn.Check = asked[e]
			}
		}
	}
	busy := slices.ContainsFunc(q.Entries, checking)
	switch {
	case green == 1 && !busy, green == 0 && red == 1:
		return false
	case green > 0:
		for _, e := range s[:green] {
			e.Turn.Land = s[:green].head()
		}
	case whole && len(s) <= 1:
		return len(s) == 1 && s[0].Turn.Check.Commit != ""
	case busy:
	case red > 0:
		ways := min(s[0].MaxChecks+1, red)
		for part := 1; part < ways; part++ {
			q.check(s[:red*part/ways])
		}
	case whole:
		q.check(s)
	}
	return true
}

// stack asks each entry to merge onto those ahead, and returns the ones that have.
// It passes over those that conflict, or go alone. whole says that none is still merging.
func (q *Queue) stack() (s stack, whole bool) {
	onto := q.Tip
	for _, e := range q.Entries {
		if e.Offer.Alone {
			continue
		}
		if e.Turn.Onto = onto; e.Offer.Onto != onto.Commit {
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
	for _, e := range slices.Backward(batch) {
		idle := slices.DeleteFunc(slices.Clone(q.Entries), checking)
		if i := slices.Index(missing, e.Checks); i >= 0 && !checking(e) && len(q.Entries)-len(idle) < batch[0].MaxChecks {
			e.Turn.Check, missing = batch.head(), slices.Delete(missing, i, i+1)
		}
	}
}
