package store

import (
	"os"
	"path/filepath"
)

// MarkPushed notes that what the run has landed is on a remote, so that its work
// counts as landed even once its target is deleted.
func (r *Run) MarkPushed() error { return os.WriteFile(r.pushedPath(), nil, 0o644) }

// IsMarkedPushed reports whether [Run.MarkPushed] has been called.
func (r *Run) IsMarkedPushed() bool {
	_, err := os.Stat(r.pushedPath())
	return err == nil
}

func (r *Run) pushedPath() string { return filepath.Join(r.Dir, "pushed") }
