package proc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// ErrLocked means that someone else holds a lock.
var ErrLocked = errors.New("locked by another process")

// Lock is an exclusive lock on a file, which ends with its process at the latest.
type Lock struct{ file *os.File }

// TryLock locks the file at path, which it creates, or returns [ErrLocked].
func TryLock(path string) (*Lock, error) {
	lock, err := flock(path, os.O_CREATE|os.O_RDWR, syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return lock, err
}

// WaitLock is [TryLock], but waits for its turn.
func WaitLock(ctx context.Context, path string) (*Lock, error) {
	type result struct {
		lock *Lock
		err  error
	}
	got := make(chan result)
	go func() {
		lock, err := flock(path, os.O_CREATE|os.O_RDWR, syscall.LOCK_EX)
		select {
		case got <- result{lock, err}:
		case <-ctx.Done():
			if err == nil {
				lock.Unlock()
			}
		}
	}()
	select {
	case r := <-got:
		return r.lock, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Locked reports whether someone holds the lock at path. For that instant,
// [TryLock] fails.
func Locked(path string) (bool, error) {
	lock, err := flock(path, os.O_RDONLY, syscall.LOCK_SH|syscall.LOCK_NB)
	switch {
	case err == nil:
		lock.Unlock()
	case errors.Is(err, syscall.EWOULDBLOCK):
		return true, nil
	case !errors.Is(err, fs.ErrNotExist):
		return false, err
	}
	return false, nil
}

// Unlocked returns a channel that is closed when the present holder of the lock
// at path lets go or dies. It returns nil if there is no holder.
func Unlocked(path string) <-chan struct{} {
	if held, _ := Locked(path); !held {
		return nil
	}
	unlocked := make(chan struct{})
	go func() {
		defer close(unlocked)
		if lock, err := flock(path, os.O_RDONLY, syscall.LOCK_SH); err == nil {
			lock.Unlock()
		}
	}()
	return unlocked
}

// LockDir locks a directory, with how as for flock(2).
func LockDir(dir string, how int) (*Lock, error) { return flock(dir, os.O_RDONLY, how) }

func flock(path string, openFlags, how int) (*Lock, error) {
	file, err := os.OpenFile(path, openFlags, 0o666)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), how)
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return &Lock{file}, nil
}

// Unlock releases the lock.
func (l *Lock) Unlock() {
	// Closing is not enough while a child between fork and exec shares the file.
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
	_ = l.file.Close()
}

// File is the locked file. A child that inherits it keeps the lock held if this
// process dies.
func (l *Lock) File() *os.File { return l.file }
