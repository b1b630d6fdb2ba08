// Package queue orders the runs that are ready to land on one target, so that they
// share their checks. No process owns a queue: whoever holds its lock serves it.
//
// Each run merges its work onto that of the runs ahead, which makes a stack. The
// longest part of the stack that has passed lands in one move. A red stack is
// bisected until the run to blame is first; that run then has the target to itself.
//
// [Queue] has the rules, and does no I/O. [File] keeps one on disk.
package queue

import (
	"slices"

	"github.com/orch/orch/internal/run/schedule"
)

// Queue is the state of one target's queue.
type Queue struct {
	Target string `json:"target"`
	// Tip is where the target was at the last visit; empty if it is gone.
	Tip     schedule.Snapshot `json:"tip"`
	Entries []*Entry          `json:"entries"`
	// Joined counts the entries that there have been.
	Joined int `json:"joined"`
	// Verdicts, the oldest first, are kept for as long as anything waits.
	Verdicts []Verdict `json:"verdicts"`
	// Ejected names the latest runs that left with work refused, the oldest first.
	Ejected []string `json:"ejected"`
}

// Member is a run as the queue knows it.
type Member struct {
	Run string `json:"run"`
	// Checks is the same for runs whose validate has the same commands and inputs.
	Checks string `json:"checks"`
	// MaxChecks is how many checks may run at once while this run is first.
	MaxChecks int `json:"max_checks"`
}

// Entry is a run that waits.
type Entry struct {
	Member
	// Number is the value of [Queue.Joined] once it had joined.
	Number int            `json:"number"`
	Offer  schedule.Offer `json:"offer"`
	Turn   schedule.Turn  `json:"turn"`
}

// Target is the branch that a queue lands on.
type Target interface {
	// Tip is empty if the branch is gone.
	Tip() (schedule.Snapshot, error)
	// Move reports false if the branch is not at from, or a checkout cannot follow.
	Move(from, to string) (moved bool, err error)
}

// Visit adds or updates a run's entry, lands a batch whose runs are all ready, and
// returns the run's turn. A run whose batch has landed is out, and has the zero turn.
func (q *Queue) Visit(m Member, visit schedule.VisitQueue, verdicts []schedule.Verdict, target Target) (_ schedule.QueueVisited, err error) {
	e := q.Entry(m.Run)
	if e == nil && visit.Offer.Ready == "" {
		q.Joined++
		e = &Entry{Member: m, Number: q.Joined}
		q.Entries = append(q.Entries, e)
	}
	if e != nil {
		alone := e.Offer.Alone || visit.Offer.Alone
		e.Offer = visit.Offer
		e.Offer.Alone = alone
	}
	q.learn(m.Checks, verdicts)
	if q.Tip, err = target.Tip(); err != nil {
		return schedule.QueueVisited{}, err
	}
	q.serve()
	if err := q.landBatch(target); err != nil {
		return schedule.QueueVisited{}, err
	}
	visited := schedule.QueueVisited{VisitQueue: visit, Tip: q.Tip.Commit}
	if e := q.Entry(m.Run); e != nil {
		visited.Turn, visited.Verdicts = e.Turn, q.verdictsFor(e)
		// From now on the run may start the check, even if the queue takes it back.
		e.Offer.Checking = e.Offer.Checking || e.Turn.Check.Commit != ""
	}
	return visited, nil
}

func (q *Queue) landBatch(target Target) error {
	batch := slices.DeleteFunc(slices.Clone(q.Entries), func(e *Entry) bool { return e.Turn.Land.Commit == "" })
	if len(batch) == 0 || slices.ContainsFunc(batch, func(e *Entry) bool { return e.Offer.Ready == "" }) {
		return nil
	}
	from := q.Tip
	moved, err := target.Move(from.Commit, batch[0].Turn.Land.Commit)
	if err != nil {
		return err
	}
	if q.Tip, err = target.Tip(); err != nil {
		return err
	}
	if !moved && q.Tip == from { // each finds out for itself whether its work meets the obstacle
		for _, e := range batch {
			e.Offer.Alone = true
		}
	}
	q.Remove(func(e *Entry) bool { return moved && slices.Contains(batch, e) })
	return nil
}

// Entry returns the entry of a run, or nil.
func (q *Queue) Entry(run string) *Entry {
	if i := slices.IndexFunc(q.Entries, func(e *Entry) bool { return e.Run == run }); i >= 0 {
		return q.Entries[i]
	}
	return nil
}

// Remove takes out the entries for which gone is true.
func (q *Queue) Remove(gone func(*Entry) bool) {
	q.Entries = slices.DeleteFunc(q.Entries, gone)
	q.serve()
}

// Leave takes a run out, and keeps its verdicts for the others.
func (q *Queue) Leave(m Member, verdicts []schedule.Verdict, ejected bool) {
	const remembered = 20
	q.learn(m.Checks, verdicts)
	q.Ejected = slices.DeleteFunc(q.Ejected, func(run string) bool { return run == m.Run })
	if ejected {
		q.Ejected = append(last(q.Ejected, remembered-1), m.Run)
	}
	q.Remove(func(e *Entry) bool { return e.Run == m.Run })
}

// Unready takes back a run's agreement to land with a batch.
func (q *Queue) Unready(run string) {
	if e := q.Entry(run); e != nil {
		e.Offer.Ready = ""
	}
}

// PutFirst moves e ahead of all but a run that has its own turn.
func (q *Queue) PutFirst(e *Entry) {
	if e.Turn.Own {
		return
	}
	place := 0
	if q.Entries[0].Turn.Own {
		place = 1
	}
	others := slices.DeleteFunc(q.Entries, func(other *Entry) bool { return other == e })
	q.Entries = slices.Insert(others, place, e)
	q.serve()
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
