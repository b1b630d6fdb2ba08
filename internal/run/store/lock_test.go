package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestOnlyAHolderKeepsARunFromBeingHeld(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "lock")
	// As `orch status` would, if it stalled while it asks who holds the run.
	asker, err := os.Create(path)
	if err == nil {
		err = syscall.Flock(int(asker.Fd()), syscall.LOCK_SH)
	}
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(2*lastMoments, func() { _ = asker.Close() })

	lock, err := takeLock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Unlock()

	_, err = takeLock(t.Context(), path)
	if held, ok := errors.AsType[*HeldError](err); !ok || !strings.HasPrefix(held.Holder, fmt.Sprintf("process %d,", os.Getpid())) {
		t.Errorf("a second holder got %v", err)
	}
}
