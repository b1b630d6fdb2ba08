package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/orch/orch/internal/proc"
)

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
