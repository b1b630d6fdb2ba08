package program

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orch/orch/internal/proc"
)

const (
	maxEvent     = 32 << 20
	probeTimeout = 30 * time.Second
)

// runBuiltin gives an agent the prompt on stdin, and reads its stream of events.
func runBuiltin(ctx context.Context, a Agent, req Request) (Ending, error) {
	args, env, err := a.builtin.command(a.config, req)
	if err != nil {
		return Ending{}, err
	}
	ctx, s := newSession(ctx, req)
	var stdin io.Reader = strings.NewReader(req.Prompt)
	if a.builtin.opening != nil && req.MaxCostUSD > 0 {
		theirs, ours, err := os.Pipe()
		if err != nil {
			return Ending{}, err
		}
		defer theirs.Close()
		defer ours.Close()
		stdin, s.input = theirs, &input{pipe: ours}
		a.builtin.opening(s.input, req.Prompt)
	}
	stdout := s.lines(a.builtin.decoder(s))
	stderr := req.capture(stderrKept)
	code, err := proc.Run(ctx, proc.Command{
		Args: append([]string{a.Name}, args...), Start: req.Start, Dir: req.Dir, Env: slices.Concat(req.Env, env),
		Stdin:  stdin,
		Stop:   a.builtin.stop,
		Stdout: stdout, Stderr: io.MultiWriter(stderr, s.lines(s.noticeRetry)),
		SpoolDir: req.Scratch,
	})
	stdout.flush()
	complaint := stderr.end()
	switch {
	case s.ended():
		err = nil
	case err != nil && code < 0:
		complaint, err = err.Error(), nil
	}
	return s.finish(code, complaint), err
}

// lineWriter hands over whole lines under a lock, and drops those that are huge.
type lineWriter struct {
	mu   *sync.Mutex
	line func([]byte)
	held []byte
}

func (s *session) lines(line func([]byte)) *lineWriter { return &lineWriter{mu: &s.mu, line: line} }

func (w *lineWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if len(w.held) <= maxEvent {
			w.held = append(w.held, part...)
		}
		if bytes.HasSuffix(part, []byte("\n")) {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if line := bytes.TrimSpace(w.held); len(line) > 0 && len(w.held) <= maxEvent {
		w.line(line)
	}
	w.held = w.held[:0]
}

// decode reads an event. A field of an unexpected type is left empty, so that a
// newer program does not lose the rest; a line that is no JSON goes to the log.
func (s *session) decode(line []byte, event any) bool {
	if !json.Valid(line) {
		s.logf("%s", line)
		return false
	}
	_ = json.Unmarshal(line, event)
	return true
}

// probe runs a quick command of an agent, and returns its output and whether it succeeded.
func probe(ctx context.Context, dir string, env []string, args ...string) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out := proc.NewTail(maxMessage)
	code, err := proc.Run(ctx, proc.Command{Args: args, Dir: dir, Env: env, Stdout: out})
	return out.String(), code == 0 && err == nil
}

func succeeds(ctx context.Context, env []string, args ...string) bool {
	_, ok := probe(ctx, "", env, args...)
	return ok
}
