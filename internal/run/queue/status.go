package queue

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// Status is what `orch queue --json` prints.
type Status struct {
	// Entries are ordered by target, and then by place.
	Entries []Waiting `json:"entries"`
	// Ejected has the latest last.
	Ejected []Ejection `json:"ejected"`
}

// State is what happens to an entry's work.
type State string

// The states.
const (
	StateWaiting   State = "waiting"
	StateMerging   State = "merging"
	StateConflicts State = "conflicts" // with work that is ahead, so it waits until it is first
	StateChecking  State = "checking"
	StateLanding   State = "landing"
)

// Waiting is one entry of a queue.
type Waiting struct {
	Target string `json:"target"`
	Place  int    `json:"place"`
	Run    string `json:"run_id"`
	// Work names each branch or worker that is to land.
	Work  []string `json:"work"`
	State State    `json:"state"`
	// CheckedBy names the runs whose checks, which are under way, cover this work.
	CheckedBy []string `json:"checked_by"`
}

// Ejection is work that has left a queue without landing.
type Ejection struct {
	Target string     `json:"target"`
	Run    string     `json:"run_id"`
	Work   string     `json:"work"`
	Reason job.Reason `json:"reason"`
	Detail string     `json:"detail"`
}

// Read describes all the queues of a repository.
func Read(runs store.Store) (Status, error) {
	status := Status{Entries: []Waiting{}, Ejected: []Ejection{}}
	queues, err := all(runs)
	if err != nil {
		return status, err
	}
	slices.SortFunc(queues, func(a, b *Queue) int { return strings.Compare(a.Target, b.Target) })
	for _, q := range queues {
		for _, e := range q.Entries {
			run := runs.New(e.Run)
			if err := run.Refresh(nil); err != nil {
				return status, err
			}
			status.Entries = append(status.Entries, q.describe(e, run.State))
		}
		for _, id := range q.Ejected {
			run := runs.New(id)
			if err := run.Refresh(nil); errors.Is(err, fs.ErrNotExist) { // cleaned away
				continue
			} else if err != nil {
				return status, err
			}
			status.Ejected = append(status.Ejected, ejections(run.State)...)
		}
	}
	return status, nil
}

func (q *Queue) describe(e *Entry, run *schedule.State) Waiting {
	w := Waiting{Target: q.Target, Place: e.Turn.Place, Run: e.Run, Work: []string{}, CheckedBy: q.checkersOf(e)}
	for _, t := range run.Tasks {
		if t.Status == schedule.TaskPassed && t.Spec.Archetype.Writes() && !t.Landed() {
			w.Work = append(w.Work, nameOf(t))
		}
	}
	switch stacks := e.Turn.Onto.Commit != ""; {
	case run.Landing != nil || e.Turn.Land.Commit != "":
		w.State = StateLanding
	case len(w.CheckedBy) > 0:
		w.State = StateChecking
	case stacks && e.Offer.Onto != e.Turn.Onto.Commit:
		w.State = StateMerging
	case stacks && e.Offer.Head.Commit == "":
		w.State = StateConflicts
	default:
		w.State = StateWaiting
	}
	return w
}

func (q *Queue) checkersOf(e *Entry) []string {
	if e.Turn.Own {
		return []string{e.Run}
	}
	checkers := []string{}
	if e.Offer.Head.Commit == "" {
		return checkers
	}
	behind := q.Entries[e.Turn.Place-1:]
	for _, checker := range q.Entries {
		endsBatch := func(other *Entry) bool { return other.Offer.Head == checker.Turn.Check }
		if checker.Turn.Check.Commit != "" && slices.ContainsFunc(behind, endsBatch) {
			checkers = append(checkers, checker.Run)
		}
	}
	return checkers
}

func ejections(run *schedule.State) []Ejection {
	var ejected []Ejection
	for _, t := range run.Tasks {
		ejection := Ejection{Target: run.Plan.Target, Run: run.Run, Work: nameOf(t), Reason: t.Reason, Detail: t.Detail}
		switch {
		case t.Status == schedule.TaskFailed:
			ejected = append(ejected, ejection)
		case run.Status == schedule.StatusBlocked && t.Status == schedule.TaskPassed && t.Spec.Archetype.Writes() && !t.Landed():
			ejection.Reason, ejection.Detail = "blocked", run.Detail
			ejected = append(ejected, ejection)
		}
	}
	return ejected
}

func nameOf(t *schedule.Task) string {
	if t.Spec.Branch != "" {
		return t.Spec.Branch
	}
	return t.ID
}
