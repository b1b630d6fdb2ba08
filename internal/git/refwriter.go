package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
)

// RefWriter updates refs through one long-lived git process, and runs no hooks.
// That process has a session of its own, so a signal that ends orch's process
// group lets it finish its transaction and leave no lock file behind.
type RefWriter struct {
	repo *Repo

	mu      sync.Mutex
	cmd     *exec.Cmd
	input   io.WriteCloser
	answers *bufio.Reader
	stderr  bytes.Buffer
}

// RefWriter returns a writer that starts git when it is first used.
func (r *Repo) RefWriter() *RefWriter { return &RefWriter{repo: r} }

// Update applies all updates or none. An Old of all zeros asks that the ref
// does not exist yet.
func (w *RefWriter) Update(updates ...RefUpdate) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.start(); err != nil {
		return err
	}
	var script strings.Builder
	for _, u := range updates {
		fmt.Fprintf(&script, "option no-deref\x00update %s\x00%s\x00%s\x00", u.Ref, u.New, u.Old)
	}
	_, err := io.WriteString(w.input, "start\x00"+script.String()+"commit\x00")
	for answer := ""; err == nil && answer != "commit: ok\n"; {
		answer, err = w.answers.ReadString('\n')
	}
	if err != nil {
		return errors.Join(w.stop(), errors.New("no ref was updated"))
	}
	return nil
}

func (w *RefWriter) start() error {
	if w.cmd != nil {
		return nil
	}
	cmd := w.repo.Git("update-ref", "-m", "orch", "-z", "--stdin").
		Config("core.hooksPath=/dev/null").Config(lockTimeouts...).
		build(context.Background())
	w.stderr.Reset()
	cmd.Stderr, cmd.SysProcAttr = &w.stderr, &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("git update-ref: %w", err)
	}
	w.cmd, w.input, w.answers = cmd, input, bufio.NewReader(output)
	return nil
}

func (w *RefWriter) stop() error {
	if w.cmd == nil {
		return nil
	}
	_ = w.input.Close()
	err := w.cmd.Wait()
	w.cmd = nil
	return w.repo.Git("update-ref").explain(context.Background(), err, &w.stderr)
}

// Close ends the git process.
func (w *RefWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stop()
}
