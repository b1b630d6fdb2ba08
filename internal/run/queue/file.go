package queue

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// File is a target's queue on disk. Nothing in it has to survive a crash: an entry
// counts only while its process lives, and a run that misses its entry joins again.
type File struct {
	runs   store.Store
	target string
	dir    string
}

func root(runs store.Store) string { return filepath.Join(filepath.Dir(runs.Dir), "queues") }

// Of returns the queue of a target.
func Of(runs store.Store, target string) File {
	name := sha256.Sum256([]byte(target))
	return File{runs: runs, target: target, dir: filepath.Join(root(runs), fmt.Sprintf("%x", name[:8]))}
}

// all reads the queue of each target that has had one.
func all(runs store.Store) ([]*Queue, error) {
	dirs, err := os.ReadDir(root(runs))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var queues []*Queue
	for _, dir := range dirs {
		f := File{runs: runs, dir: filepath.Join(root(runs), dir.Name())}
		q, _, err := f.read()
		if err != nil {
			return nil, err
		}
		if _, err := f.removeDead(q); err != nil {
			return nil, err
		}
		if q.Target != "" {
			queues = append(queues, q)
		}
	}
	return queues, nil
}

func (f File) statePath() string { return filepath.Join(f.dir, "queue.json") }

func (f File) presencePath(run string) string { return filepath.Join(f.dir, run+".lock") }

func (f File) read() (*Queue, []byte, error) {
	data, err := os.ReadFile(f.statePath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	var q Queue
	if json.Unmarshal(data, &q) != nil { // new, or torn by a power cut
		q = Queue{Target: f.target}
	}
	return &q, data, nil
}

// removeDead takes out the entries whose process has ended, and returns their runs.
func (f File) removeDead(q *Queue) (dead []string, err error) {
	q.Remove(func(e *Entry) bool {
		alive, lockErr := proc.Locked(f.presencePath(e.Run))
		err = errors.Join(err, lockErr)
		if !alive {
			dead = append(dead, e.Run)
		}
		return !alive
	})
	return dead, err
}

// Update holds the queue's lock while change works on it, and then wakes each run
// whose turn has changed.
func (f File) Update(ctx context.Context, change func(*Queue) error) error {
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return err
	}
	lock, err := proc.WaitLock(ctx, filepath.Join(f.dir, "lock"))
	if err != nil {
		return err
	}
	defer lock.Unlock()
	q, before, err := f.read()
	if err != nil {
		return err
	}
	turns := map[string]schedule.Turn{}
	for _, e := range q.Entries {
		turns[e.Run] = e.Turn
	}
	dead, err := f.removeDead(q)
	if err != nil {
		return err
	}
	for _, run := range dead {
		_ = os.Remove(f.presencePath(run)) // only to be tidy
	}
	if err := change(q); err != nil {
		return err
	}
	after, err := json.Marshal(q)
	if err != nil {
		return err
	}
	if bytes.Equal(before, after) {
		return nil
	}
	if err := atomicfile.Write(f.statePath(), after, 0o644); err != nil {
		return err
	}
	for run, turn := range turns {
		if e := q.Entry(run); e == nil || e.Turn != turn {
			f.wake(run)
		}
	}
	return nil
}

// wake stirs the inbox that a run's process watches. If that fails, the process
// still looks at the queue from time to time.
func (f File) wake(run string) {
	path := filepath.Join(f.runs.New(run).InboxDir(), "turn")
	_ = os.WriteFile(path, nil, 0o600)
	_ = os.Remove(path)
}

// Attend marks run as alive, until leave is called or the process ends. It must be
// called within [File.Update], before the run joins.
func (f File) Attend(ctx context.Context, run string) (leave func(), err error) {
	lock, err := proc.WaitLock(ctx, f.presencePath(run))
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Remove(f.presencePath(run)) // only to be tidy
		lock.Unlock()
	}, nil
}
