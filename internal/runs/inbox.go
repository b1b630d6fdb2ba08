package runs

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/orch/orch/internal/schedule"
)

// InboxDir is where other processes leave requests for the run's holder.
func (r *Run) InboxDir() string { return filepath.Join(r.Dir, "inbox") }

// Post leaves a request in the inbox, and returns the path of its file, which
// the holder removes once it has acted on it.
func (r *Run) Post(request schedule.Request) (string, error) {
	data, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	path := filepath.Join(r.InboxDir(), fmt.Sprintf("%d-%d", time.Now().UnixNano(), os.Getpid()))
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return "", err
	}
	return path + ".json", os.Rename(path, path+".json")
}

// ReadInbox records what the waiting requests amount to, oldest first. One
// that no longer applies leaves a note.
func (h *Holder) ReadInbox() error {
	entries, err := os.ReadDir(h.InboxDir())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		path := filepath.Join(h.InboxDir(), entry.Name())
		facts, err := h.grant(path)
		if err != nil {
			facts = []schedule.Fact{schedule.Noted{Text: "a request was dropped: " + err.Error()}}
		}
		if err := errors.Join(h.Record(facts...), h.Sync()); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

func (h *Holder) grant(path string) ([]schedule.Fact, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var request schedule.Request
	if err := json.Unmarshal(data, &request); err != nil {
		return nil, err
	}
	return h.Grant(request)
}
