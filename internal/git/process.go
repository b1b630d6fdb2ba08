package git

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"sync"
	"time"
)

// Process is a running git command that answers requests on its standard input.
type Process struct {
	In  io.WriteCloser // nil if the command was given Stdin
	Out *bufio.Reader

	wait func() error
}

// Start starts the command. The caller must Wait for it.
func (c *Command) Start(ctx context.Context) (*Process, error) {
	began := time.Now()
	var stderr bytes.Buffer
	ctx, cmd := c.build(ctx)
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, c.explain(ctx, err, &stderr)
	}
	p := &Process{Out: bufio.NewReaderSize(out, 64<<10), wait: sync.OnceValue(func() error {
		defer c.trace(began)
		return c.explain(ctx, cmd.Wait(), &stderr)
	})}
	if cmd.Stdin == nil {
		if p.In, err = cmd.StdinPipe(); err != nil {
			return nil, c.explain(ctx, err, &stderr)
		}
	}
	if err := cmd.Start(); err != nil {
		return nil, c.explain(ctx, err, &stderr)
	}
	return p, nil
}

// Wait closes the command's input and waits for it to end. It may be called again.
func (p *Process) Wait() error {
	if p.In != nil {
		_ = p.In.Close()
	}
	return p.wait()
}
