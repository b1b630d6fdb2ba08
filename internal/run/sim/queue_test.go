package sim

import (
	"fmt"
	"slices"

	"github.com/orch/orch/internal/run/queue"
	"github.com/orch/orch/internal/run/schedule"
)

// shared is what all the runs of one repository have in common.
type shared struct {
	git *repo
	// dirty is set while the person's files are in the way of a landing, and
	// halfLanded while one has been cut short.
	dirty, halfLanded bool

	queue queue.Queue
	runs  map[string]*world
}

func newShared(base files) *shared {
	s := &shared{git: newRepo(), runs: map[string]*world{}}
	s.git.refs[target] = s.git.commit(base)
	return s
}

func (w *world) member() queue.Member {
	return queue.Member{Run: w.state.Run, Checks: fmt.Sprint(w.state.Plan.Validate), MaxChecks: max(1, w.state.Plan.Budgets.MaxChecks)}
}

// visitQueue works on a copy, since a process that is killed meanwhile has not written the queue.
func (w *world) visitQueue(visit schedule.VisitQueue) schedule.QueueVisited {
	q := w.queue
	q.Entries, q.Verdicts = nil, slices.Clone(q.Verdicts)
	for _, e := range w.queue.Entries {
		q.Entries = append(q.Entries, new(*e))
	}
	visited, err := q.Visit(w.member(), visit, w.state.Verdicts(), queueTarget{w, &q})
	if err != nil {
		violate("the visit failed: %v", err)
	}
	w.queue = q
	return visited
}

func (w *world) settleBatch() schedule.BatchSettled {
	w.queue.Unready(w.state.Run)
	w.halfLanded = false
	return schedule.BatchSettled{Arrived: w.git.refs[target].holds(w.git.byID[w.state.Landing.To.Commit])}
}

type queueTarget struct {
	*world
	served *queue.Queue
}

func (t queueTarget) Tip() (schedule.Snapshot, error) { return t.git.refs[target].Snapshot, nil }

func (t queueTarget) Move(from, to string) (bool, error) {
	if t.git.id(target) != from || t.dirty {
		return false, nil
	}
	t.checkBatch(t.git.byID[from], t.git.byID[to])
	t.halfLanded = true
	t.mayBeKilled()
	t.git.refs[target], t.halfLanded = t.git.byID[to], false
	t.mayBeKilled()
	return true, nil
}

// checkBatch holds a batch to the promise: it is made of its runs' parts and
// nothing else, each has announced that for good, and each has seen it pass.
func (t queueTarget) checkBatch(from, to *commit) {
	reached := from
	for _, e := range t.served.Entries {
		if e.Turn.Land.Commit == "" {
			continue
		}
		w := t.runs[e.Run]
		landing := replay(w.events[:w.durable]).Landing
		if landing == nil || landing.Batch.Commit != to.Commit || landing.From != reached.Commit {
			violate("%s lands in %s after %s, and has announced %+v", e.Run, to.Commit, reached.Commit, landing)
		}
		var tasks []*schedule.Task
		for _, id := range landing.Workers {
			tasks = append(tasks, w.state.Task(id))
		}
		w.checkValidated(to)
		w.checkChange(reached, t.git.byID[landing.To.Commit], tasks)
		reached = t.git.byID[landing.To.Commit]
	}
	if reached != to {
		violate("%s lands, and its runs' parts end at %s", to.Commit, reached.Commit)
	}
}
