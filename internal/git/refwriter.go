package git

import (
	"context"
	"sync"
)

// RefWriter updates refs through one long-lived git process, and runs no hooks.
// That process is sheltered, so a signal that ends orch's process group lets it
// finish its transaction and leave no lock file behind.
type RefWriter struct {
	repo *Repo

	mu      sync.Mutex
	process *Process
}

// RefWriter returns a writer that starts git when it is first used.
func (r *Repo) RefWriter() *RefWriter {
	return &RefWriter{repo: r.Sheltered().WithConfig("core.hooksPath=/dev/null")}
}

// Update applies all updates or none. It follows no symbolic ref.
func (w *RefWriter) Update(updates ...RefUpdate) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.process == nil {
		if w.process, err = w.repo.updateRef("orch").Start(context.Background()); err != nil {
			return err
		}
	}
	if err = w.process.transact("start\x00"+refScript("option no-deref\x00", updates), "commit"); err != nil {
		w.process = nil
	}
	return err
}

// Close ends the git process.
func (w *RefWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	process := w.process
	if process == nil {
		return nil
	}
	w.process = nil
	return process.Wait()
}
