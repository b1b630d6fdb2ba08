package effects

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/queue"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

const (
	// lookEvery is how soon a waiting run notices what wakes nobody: a killed
	// process, or a commit on the target.
	lookEvery = time.Second
	// leavePatience bounds the wait for the queue's lock of a run that has ended.
	leavePatience = 5 * time.Second
)

// queueing is a process's hold on its target's queue.
type queueing struct {
	member  queue.Member
	objects *git.Objects
	// leave is nil while the process does not attend the queue.
	leave func()
	// stirred has a value when the run's turn may have changed.
	stirred chan struct{}
}

func (q *queueing) stir() {
	select {
	case q.stirred <- struct{}{}:
	default:
	}
}

func (q *queueing) stopAttending() {
	if q.leave != nil {
		q.leave()
		q.leave = nil
	}
}

func (q *queueing) close() error {
	q.stopAttending()
	return q.objects.Close()
}

func (w *world) queueFile() queue.File { return queue.Of(store.Of(w.Repo), w.Run.Plan.Target) }

func (w *world) visitQueue(ctx context.Context, visit schedule.VisitQueue) (visited schedule.QueueVisited, err error) {
	if w.queue.objects == nil {
		checks, err := w.checksID(ctx, w.Plan, w.Plan.Validate, w.Plan.Flaky, w.Plan.Budgets.Timeout)
		if err != nil {
			return visited, err
		}
		w.queue.member = queue.Member{Run: w.Run.ID, Checks: checks, MaxChecks: max(1, w.Plan.Budgets.MaxChecks)}
		w.queue.objects, w.closers = w.Repo.Objects(), append(w.closers, w.queue.close)
	}
	file := w.queueFile()
	err = file.Update(ctx, func(q *queue.Queue) (err error) {
		if w.queue.leave == nil {
			if w.queue.leave, err = file.Attend(ctx, w.Run.ID); err != nil {
				return err
			}
		}
		visited, err = q.Visit(w.queue.member, visit, w.Run.Verdicts(), queueTarget{w})
		return err
	})
	return visited, err
}

func (w *world) awaitQueue() (schedule.Fact, error) {
	select {
	case <-w.queue.stirred:
	case <-w.lasting.Done():
	case <-time.After(lookEvery):
	}
	return schedule.QueueStirred{}, nil
}

func (w *world) settleBatch(ctx context.Context) (settled schedule.BatchSettled, err error) {
	target := w.Run.Plan.Target
	err = w.queueFile().Update(ctx, func(q *queue.Queue) error {
		q.Unready(w.Run.ID)
		// The process that moved the target may have been killed, and its git still be at work.
		return w.merger.TakeBack(ctx, target)
	})
	if err != nil {
		return settled, err
	}
	settled.Arrived, err = w.Repo.Holds(ctx, refname.Branch(target), w.Run.Landing.To.Commit)
	return settled, err
}

// leaveQueue cannot fail: an entry that nobody attends is as good as gone.
func (w *world) leaveQueue(ctx context.Context) schedule.QueueLeft {
	ctx, cancel := context.WithTimeout(ctx, leavePatience)
	defer cancel()
	ejected := slices.ContainsFunc(w.Run.Tasks, func(t *schedule.Task) bool { return t.Status == schedule.TaskFailed })
	_ = w.queueFile().Update(ctx, func(q *queue.Queue) error {
		q.Leave(w.queue.member, w.Run.Verdicts(), ejected || w.Run.Status == schedule.StatusBlocked)
		return nil
	})
	w.queue.stopAttending()
	w.queue.stir()
	for _, j := range w.Run.Jobs {
		if by := j.SharedBy; by.Run != "" { // the log may be linked already, or cleaned away
			_ = os.Link(store.Of(w.Repo).New(by.Run).LogPath(by.Job), w.Run.LogPath(j.ID))
		}
	}
	return schedule.QueueLeft{}
}

// queueTarget is the run's target as a [queue.Target].
type queueTarget struct{ w *world }

func (t queueTarget) Tip() (schedule.Snapshot, error) {
	tip, err := t.w.queue.objects.Commit(t.w.lasting, refname.Branch(t.w.Run.Plan.Target))
	if errors.Is(err, git.ErrNotFound) {
		return schedule.Snapshot{}, nil
	}
	return schedule.Snapshot{Commit: tip.ID, Tree: tip.Tree}, err
}

func (t queueTarget) Move(from, to string) (bool, error) {
	ended, err := t.w.moveTarget(t.w.lasting, schedule.MoveTarget{From: from, To: to})
	return ended.Arrived, err
}
