package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"
	"sync"
	"time"
)

// Process is a running git command that answers requests on its standard input.
type Process struct {
	In  io.WriteCloser
	Out *bufio.Reader

	wait func() error
}

// Start starts the command. The caller must Wait for it.
func (c *Command) Start(ctx context.Context) (*Process, error) {
	began := time.Now()
	var stderr bytes.Buffer
	ctx, cmd := c.build(ctx)
	cmd.Stderr = &stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	err := cmp.Or(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, c.explain(ctx, err, &stderr)
	}
	return &Process{In: in, Out: bufio.NewReaderSize(out, 64<<10), wait: sync.OnceValue(func() error {
		defer c.trace(began)
		_ = in.Close()
		return c.explain(ctx, cmd.Wait(), &stderr)
	})}, nil
}

// request sends input, and returns the next line of output without its newline.
func (p *Process) request(input string) (string, error) {
	if _, err := io.WriteString(p.In, input); err != nil {
		return "", err
	}
	line, err := p.Out.ReadString('\n')
	return strings.TrimSuffix(line, "\n"), err
}

// Wait closes the command's input and waits for it to end. It may be called again.
func (p *Process) Wait() error { return p.wait() }

// session is one git process that starts on first use and serves many requests,
// so that each costs microseconds. It is safe for concurrent use.
type session struct {
	command *Command

	mu      sync.Mutex
	process *Process
	cancel  context.CancelFunc
}

// ask has exchange send one request and read its answer. If that fails or ctx
// ends, so does the process, and the next request starts another.
func (s *session) ask(ctx context.Context, exchange func(*Process) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.process == nil {
		lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
		process, err := s.command.Start(lifetime)
		if err != nil {
			cancel()
			return err
		}
		s.process, s.cancel = process, cancel
	}
	stopWatching := context.AfterFunc(ctx, s.cancel)
	err := exchange(s.process)
	uncancelled := stopWatching()
	if uncancelled && err == nil {
		return nil
	}
	exit := s.stop()
	return cmp.Or(ctx.Err(), exit, err)
}

// Close ends the git process.
func (s *session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stop()
}

func (s *session) stop() error {
	if s.process == nil {
		return nil
	}
	defer s.cancel()
	process := s.process
	s.process = nil
	return process.Wait()
}
