package git

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// Process is a running git command that answers requests on its standard input.
type Process struct {
	In  io.WriteCloser // nil if the command was given Stdin
	Out *bufio.Reader

	wait func() error
}

// Start starts the command. The caller must Wait for it.
func (c *Command) Start(ctx context.Context) (*Process, error) {
	return c.start(ctx, c.build(ctx))
}

// StartSheltered is Start for a command that must not be cut short: neither
// ctx nor a signal to orch's process group ends it. It inherits lock, which
// therefore stays held until it has finished, even if orch dies first.
func (c *Command) StartSheltered(ctx context.Context, lock *os.File) (*Process, error) {
	ctx = context.WithoutCancel(ctx)
	cmd := c.build(ctx)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.ExtraFiles = []*os.File{lock}
	return c.start(ctx, cmd)
}

func (c *Command) start(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, c.explain(ctx, err, &stderr)
	}
	p := &Process{Out: bufio.NewReaderSize(out, 64<<10), wait: func() error { return c.explain(ctx, cmd.Wait(), &stderr) }}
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

// Wait closes the command's input and waits for it to end.
func (p *Process) Wait() error {
	if p.In != nil {
		_ = p.In.Close()
	}
	return p.wait()
}
