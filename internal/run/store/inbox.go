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

// ReadInbox passes the waiting requests to take, oldest first, and removes each once what
// take has recorded is durable. The journal names each, so none is passed twice, even after a crash.
func (h *Holder) ReadInbox(take func(schedule.Request) error) error {
	entries, err := os.ReadDir(h.InboxDir())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, isRequest := strings.CutSuffix(entry.Name(), ".json")
		if !isRequest {
			continue
		}
		path := filepath.Join(h.InboxDir(), entry.Name())
		if err := h.takeOnce(name, path, take); err != nil {
			return err
		}
		if err := h.Sync(); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

func (h *Holder) takeOnce(name, path string, take func(schedule.Request) error) error {
	if h.taken[name] {
		return nil
	}
	h.taking = name
	defer func() { h.taking = "" }()
	data, readErr := os.ReadFile(path)
	request, err := schedule.UnmarshalRequest(data)
	if err != nil {
		return h.Record(schedule.Dropped(cmp.Or(readErr, err)))
	}
	return take(request)
}

func (h *Holder) noteTaken(event schedule.Event) {
	if event.Request != "" {
		h.taken[event.Request], h.taking = true, ""
	}
}
