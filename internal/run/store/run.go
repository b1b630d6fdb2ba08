package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/fsnotify/fsnotify"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/journal"
	"github.com/orch/orch/internal/run/schedule"
)

// Run is a run's state as far as its journal has been read, and where its
// files are. It is not safe for concurrent use.
type Run struct {
	*schedule.State
	ID string
	// Dir holds the journal, the logs and the inbox.
	Dir string
	// Root is the checkout whose .orch/ gets the reports.
	Root string
	// Live says that a process holds the run.
	Live bool

	reader journal.Reader
}

// Name is what a person calls the run: by its task, if it has one, or else by its id.
func (r *Run) Name() string { return cmp.Or(r.Invoked.Task, r.ID) }

// JournalPath is the run's journal.
func (r *Run) JournalPath() string { return filepath.Join(r.Dir, "journal.jsonl") }

// LogPath is the file that holds a job's output.
func (r *Run) LogPath(id job.ID) string { return filepath.Join(r.LogDir(), string(id)+".log") }

// LogDir holds the logs of all jobs.
func (r *Run) LogDir() string { return filepath.Join(r.Dir, "logs") }

// ReportDir is where the run's reports are written.
func (r *Run) ReportDir() string { return filepath.Join(r.Root, ".orch", "runs", r.ID) }

func (r *Run) lockPath() string { return filepath.Join(r.Dir, "lock") }

// Standing is the status to show: a run that says "running" while no process
// holds it was killed.
func (r *Run) Standing() schedule.Status {
	if r.Status == schedule.StatusRunning && !r.Live {
		return schedule.StatusInterrupted
	}
	return r.Status
}

// UnlessUndone returns r, or nil if it is undone, and so cannot go on. r may be nil.
func (r *Run) UnlessUndone() *Run {
	if r == nil || r.Status == schedule.StatusUndone {
		return nil
	}
	return r
}

// Refresh applies the events that have been written since the last call. If
// applied is not nil, it is called after each.
func (r *Run) Refresh(applied func(schedule.Event)) error {
	// In this order, a run that ends meanwhile is not taken for killed.
	live, err := proc.Locked(r.lockPath())
	if err != nil {
		return err
	}
	r.Live = live
	return r.replay(applied)
}

func (r *Run) replay(applied func(schedule.Event)) error {
	return r.reader.Read(func(line []byte) error {
		var event schedule.Event
		if err := event.UnmarshalJSON(line); errors.Is(err, schedule.ErrUnknownFact) {
			return fmt.Errorf("%w (%w)", journal.ErrNewer, err)
		} else if err != nil {
			return err
		}
		if err := r.Apply(event); err != nil {
			return err
		}
		if applied != nil {
			applied(event)
		}
		return nil
	})
}

// Changes returns a channel that has a value whenever Refresh may find
// something new: an event, or the end of the process that held the run. It also
// has one when a file changes in any of dirs. It is closed when ctx ends.
func (r *Run) Changes(ctx context.Context, dirs ...string) (<-chan struct{}, error) {
	return watch(ctx, r.lockPath(), append(dirs, r.Dir)...)
}

// Watch returns a channel that has a value whenever a file in dir has changed.
// It is closed when ctx ends.
func Watch(ctx context.Context, dir string) (<-chan struct{}, error) { return watch(ctx, "", dir) }

func watch(ctx context.Context, lock string, dirs ...string) (<-chan struct{}, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", dirs[0], err)
	}
	for _, dir := range dirs {
		if err := watcher.Add(dir); err != nil {
			return nil, errors.Join(fmt.Errorf("watch %s: %w", dir, err), watcher.Close())
		}
	}
	changes := make(chan struct{}, 1)
	go func() {
		defer close(changes)
		defer watcher.Close()
		var released <-chan struct{}
		for {
			if lock != "" && released == nil {
				released = proc.Unlocked(lock)
			}
			// Only now, or the reader could see a holder whose end nobody waits for.
			select {
			case changes <- struct{}{}:
			default:
			}
			select {
			case <-ctx.Done():
				return
			case <-watcher.Events:
			case <-watcher.Errors: // an overflow: something has changed
			case <-released:
				released = nil
			}
		}
	}()
	return changes, nil
}

// Follow does [Run.Refresh] now and at each change, until no process holds the
// run, enough reports true, or ctx ends. dirs are as for [Run.Changes].
func (r *Run) Follow(ctx context.Context, applied func(schedule.Event), enough func() bool, dirs ...string) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changes, err := r.Changes(watching, dirs...)
	if err != nil {
		return err
	}
	for range changes {
		if err := r.Refresh(applied); err != nil {
			return err
		}
		if !r.Live || enough() {
			return nil
		}
	}
	return ctx.Err()
}
