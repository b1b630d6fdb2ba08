package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/journal"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/secret"
)

// Holder is the one process that may write a run's journal.
type Holder struct {
	*Run
	// Durable, if set, is given each event and its JSON as it is applied. It returns
	// what to call once the event is durable.
	Durable func(event schedule.Event, line []byte) func()

	// taken has the names of the requests that the journal has facts of. taking is
	// the one to name in the next event.
	taken  map[string]bool
	taking string

	pending []func()
	writer  *journal.Writer
	lock    *proc.Lock
	vault   *secret.Vault
}

// Hold locks the run with the given id and reads it, or creates it. If another
// process holds it, the error wraps a [*HeldError].
func (s Store) Hold(ctx context.Context, id string) (*Holder, error) {
	h := &Holder{Run: s.New(id), taken: map[string]bool{}}
	err := errors.Join(os.MkdirAll(h.LogDir(), 0o755), os.MkdirAll(h.InboxDir(), 0o755))
	if err != nil {
		return nil, err
	}
	if h.lock, err = takeLock(ctx, h.lockPath()); err != nil {
		return nil, fmt.Errorf("run %s is %w", id, err)
	}
	if h.vault, err = h.openVault(); err != nil {
		h.lock.Unlock()
		return nil, err
	}
	h.Live = true
	if err = h.replay(h.noteTaken); err == nil || errors.Is(err, fs.ErrNotExist) {
		h.writer, err = h.reader.Append()
	}
	if err != nil {
		h.lock.Unlock()
		return nil, err
	}
	return h, nil
}

// Record applies facts and queues them for the journal. Nothing may act on
// them until Sync has returned.
func (h *Holder) Record(facts ...schedule.Fact) error {
	for _, fact := range facts {
		fact, err := h.conceal(fact)
		if err != nil {
			return err
		}
		if !schedule.Stored(fact) {
			if err := h.Apply(schedule.Event{Fact: fact}); err != nil {
				return err
			}
			continue
		}
		line, err := schedule.Event{Time: time.Now().UTC(), Fact: fact, Request: h.taking}.MarshalJSON()
		if err != nil {
			return err
		}
		// Applying what the journal will hold keeps the live state equal to a replay.
		var event schedule.Event
		if err := event.UnmarshalJSON(line); err != nil {
			return err
		}
		if err := h.Apply(event); err != nil {
			return err
		}
		h.writer.Add(line)
		h.noteTaken(event)
		if h.Durable != nil {
			h.pending = append(h.pending, h.Durable(event, line))
		}
	}
	return nil
}

// Sync makes everything recorded durable.
func (h *Holder) Sync() error {
	if err := h.writer.Sync(); err != nil {
		return err
	}
	for _, tell := range h.pending {
		tell()
	}
	h.pending = nil
	return nil
}

// Close syncs the journal and lets the run go.
func (h *Holder) Close() error {
	h.Live = false
	defer h.lock.Unlock()
	return errors.Join(h.Sync(), h.writer.Close())
}

// lastMoments is how long a holder that is ending may keep its lock.
const lastMoments = 250 * time.Millisecond

// HeldError is a run that another process holds.
type HeldError struct{ Holder string }

func (e *HeldError) Error() string { return "held by " + e.Holder }

// takeLock locks the file at path and signs it, or returns a [*HeldError].
func takeLock(ctx context.Context, path string) (*proc.Lock, error) {
	for deadline := time.Now().Add(lastMoments); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		lock, err := proc.TryLock(path)
		if err == nil {
			holder := fmt.Sprintf("process %d, since %s", os.Getpid(), time.Now().Format(time.DateTime))
			if err := os.WriteFile(path, []byte(holder), 0o644); err != nil {
				lock.Unlock()
				return nil, err
			}
			return lock, nil
		} else if !errors.Is(err, proc.ErrLocked) {
			return nil, err
		}
		// It may be only another process that is asking who holds it.
		if held, err := proc.Locked(path); err != nil {
			return nil, err
		} else if held && time.Now().After(deadline) {
			holder, _ := os.ReadFile(path)
			return nil, &HeldError{Holder: string(holder)}
		}
	}
	return nil, ctx.Err()
}
