package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/run/schedule"
)

// InboxDir is where other processes leave requests for the run's holder.
func (r *Run) InboxDir() string { return filepath.Join(r.Dir, "inbox") }

// Post leaves a request in the inbox, and returns the path of its file, which
// the holder removes once it has acted on it.
func (r *Run) Post(request schedule.Request) (string, error) {
	data, err := schedule.MarshalRequest(request)
	if err != nil {
		return "", err
	}
	path := filepath.Join(r.InboxDir(), fmt.Sprintf("%d-%d.json", time.Now().UnixNano(), os.Getpid()))
	return path, atomicfile.Write(path, data, 0o600)
}

// ReadInbox passes the waiting requests to take, oldest first, and removes each once it has been taken.
func (h *Holder) ReadInbox(take func(schedule.Request) error) error {
	entries, err := os.ReadDir(h.InboxDir())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		path := filepath.Join(h.InboxDir(), entry.Name())
		data, readErr := os.ReadFile(path)
		request, err := schedule.UnmarshalRequest(data)
		if err != nil {
			err = h.Record(schedule.Dropped(cmp.Or(readErr, err)))
		} else {
			err = take(request)
		}
		if err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
