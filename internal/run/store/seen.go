package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/atomicfile"
)

func (r *Run) seenPath() string { return filepath.Join(r.Dir, "seen.json") }

// Seen returns the tree that the person last looked at, by worker.
func (r *Run) Seen() (map[string]string, error) {
	seen := map[string]string{}
	data, err := os.ReadFile(r.seenPath())
	if errors.Is(err, fs.ErrNotExist) {
		return seen, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &seen); err != nil {
		return nil, fmt.Errorf("%s is damaged; delete it, and read the work again: %w", r.seenPath(), err)
	}
	return seen, nil
}

// MarkSeen adds trees to what [Run.Seen] returns.
func (r *Run) MarkSeen(trees map[string]string) error {
	seen, err := r.Seen()
	if err != nil {
		return err
	}
	maps.Copy(seen, trees)
	data, _ := json.Marshal(seen) // any strings can be encoded
	return atomicfile.Write(r.seenPath(), data, 0o644)
}
