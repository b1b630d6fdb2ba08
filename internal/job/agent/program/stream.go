package program

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"time"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

const (
	maxEvent     = 32 << 20
	probeTimeout = 30 * time.Second
)

// runBuiltin talks to an agent on its stdin, and reads its stream of events.
func runBuiltin(ctx context.Context, a Agent, req Request) (Ending, error) {
	command, err := a.builtin.command(a.config, req)
	if err != nil {
		return Ending{Fault: &Fault{CannotStart, err.Error()}}, nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return Ending{}, err
	}
	defer theirs.Close()
	defer ours.Close()
	ctx, s := newSession(ctx, req)
	s.input = &input{pipe: ours}
	stdout := s.lines(a.builtin.talk(s, a.config))
	stderr, endStderr := req.Masker.Capture(req.Log, stderrKept)
	code, err := proc.Run(ctx, proc.Command{
		Args: command.Args, Dir: req.Dir, Env: slices.Concat(req.Env, command.Env),
		Stdin: theirs, Stdout: stdout, Stderr: io.MultiWriter(stderr, s.lines(s.noticeRetry)),
		SpoolDir: req.Scratch, Start: req.Start, Stop: a.builtin.stop,
	})
	stdout.Flush()
	complaint := endStderr()
	switch {
	case s.ended():
		err = nil
	case err != nil && code < 0:
		complaint, err = err.Error(), nil
	}
	return s.finish(code, complaint), err
}

// lines hands over whole lines under the session's lock, and drops those that are huge.
func (s *session) lines(take func([]byte)) *text.LineWriter {
	return &text.LineWriter{Limit: maxEvent, Line: func(line []byte, size int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 && size <= maxEvent {
			take(trimmed)
		}
	}}
}

// decode reads each line as an event. A field of an unexpected type is left empty, so
// that a newer program does not lose the rest; a line that is no JSON goes to the log.
func decode[Event any](s *session, take func(Event)) func([]byte) {
	return func(line []byte) {
		if !json.Valid(line) {
			s.logf("%s", line)
			return
		}
		var event Event
		_ = json.Unmarshal(line, &event)
		take(event)
		s.active()
	}
}

// probe runs a quick command of an agent, and returns its standard output and whether it succeeded.
func probe(ctx context.Context, dir string, env []string, args ...string) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out := proc.NewTail(maxMessage)
	code, err := proc.Run(ctx, proc.Command{Args: args, Dir: dir, Env: env, Stdout: out})
	return out.String(), code == 0 && err == nil
}

func succeeds(ctx context.Context, dir string, env []string, args ...string) bool {
	_, ok := probe(ctx, dir, env, args...)
	return ok
}

// input writes to a running program, in order. No call waits for
// the program to read. Its methods are for one goroutine at a time.
type input struct {
	pipe *os.File
	// idle is closed once all that was asked for so far is done.
	idle chan struct{}
}

func (in *input) then(act func()) {
	earlier, done := in.idle, make(chan struct{})
	in.idle = done
	go func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		act()
	}()
}

// send writes a line of JSON. It ignores a program that has gone, since its exit status says more.
func (in *input) send(message any) {
	in.then(func() { _ = json.NewEncoder(in.pipe).Encode(message) })
}

func (in *input) write(text string) { in.then(func() { _, _ = in.pipe.WriteString(text) }) }

func (in *input) close() { in.then(func() { _ = in.pipe.Close() }) }
