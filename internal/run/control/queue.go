package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/queue"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// FindEntry returns the queue's only entry that holds the branch or worker called
// name or, failing that, whose run's id starts or ends with name.
func FindEntry(runs store.Store, name string) (queue.Waiting, error) {
	status, err := queue.Read(runs)
	if err != nil {
		return queue.Waiting{}, err
	}
	found := slices.DeleteFunc(slices.Clone(status.Entries), func(e queue.Waiting) bool { return !slices.Contains(e.Work, name) })
	if len(found) == 0 && name != "" {
		found = slices.DeleteFunc(status.Entries, func(e queue.Waiting) bool {
			return !strings.HasPrefix(e.Run, name) && !strings.HasSuffix(e.Run, name)
		})
	}
	switch len(found) {
	case 0:
		return queue.Waiting{}, fmt.Errorf("nothing called %q waits in the queue: `orch queue` shows what does", name)
	case 1:
		return found[0], nil
	}
	return queue.Waiting{}, fmt.Errorf("%q could mean %d entries: name one by its run, which `orch queue` shows", name, len(found))
}

// PutFirst moves an entry to the front, and returns its place. That is 2 behind
// a run that has the target to itself.
func PutFirst(ctx context.Context, runs store.Store, entry queue.Waiting) (place int, err error) {
	err = queue.Of(runs, entry.Target).Update(ctx, func(q *queue.Queue) error {
		e := q.Entry(entry.Run)
		if e == nil {
			return fmt.Errorf("too late: run %s has left the queue", entry.Run)
		}
		q.PutFirst(e)
		place = e.Turn.Place
		return nil
	})
	return place, err
}

// withdrawPatience is how long a process may take to hear of its withdrawal.
const withdrawPatience = 5 * time.Second

// Withdraw aborts an entry's run. If its process does not answer, as when it is
// suspended, the queue goes on without it, and it aborts once it wakes.
func Withdraw(ctx context.Context, repo *git.Repo, entry queue.Waiting) error {
	runs := store.Of(repo)
	run, err := runs.Open(entry.Run)
	if err != nil {
		return err
	}
	patient, cancel := context.WithTimeout(ctx, withdrawPatience)
	defer cancel()
	switch err := Send(patient, repo, run, schedule.Abort{Withdraw: true}); {
	case errors.Is(err, context.DeadlineExceeded):
		return queue.Of(runs, entry.Target).Update(ctx, func(q *queue.Queue) error {
			if err := run.Refresh(nil); err != nil {
				return err
			}
			if run.Landing != nil || run.Status == schedule.StatusLanded {
				return fmt.Errorf("too late: run %s has begun landing", run.ID)
			}
			q.Remove(func(e *queue.Entry) bool { return e.Run == entry.Run })
			return nil
		})
	case err != nil:
		return err
	case run.Status != schedule.StatusAborted:
		return fmt.Errorf("too late: run %s is %s", run.ID, run.Status)
	}
	return nil
}
