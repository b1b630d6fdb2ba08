package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// HeldError is a lock that another process holds.
type HeldError struct{ Holder string }

func (e *HeldError) Error() string { return "held by " + e.Holder }

// Lock takes the lock file at path, or returns a [*HeldError]. The lock dies
// with its process, so none is ever stale.
func Lock(ctx context.Context, path string) (unlock func() error, err error) {
	// [Held] takes the lock for an instant, which is no reason to give up.
	wait, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(wait, 5*time.Millisecond); ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		holder, _ := os.ReadFile(path)
		return nil, &HeldError{Holder: string(holder)}
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	holder := fmt.Sprintf("process %d, since %s", os.Getpid(), time.Now().Format(time.DateTime))
	if err := os.WriteFile(path, []byte(holder), 0o644); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return lock.Unlock, nil
}

// Held reports whether a process holds the lock at path.
func Held(path string) (bool, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return !free, lock.Unlock()
}

// Released returns a channel that is closed when the present holder of the
// lock at path lets go or dies. It returns nil if there is no holder.
func Released(path string) <-chan struct{} {
	if held, _ := Held(path); !held {
		return nil
	}
	released := make(chan struct{})
	go func() {
		defer close(released)
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if lock.RLock() == nil {
			_ = lock.Unlock()
		}
	}()
	return released
}
