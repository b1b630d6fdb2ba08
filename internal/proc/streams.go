package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"syscall"
	"time"
)

// maxPipeSize bounds what an ended process can have left in a pipe.
const maxPipeSize = 1 << 20

// streams connects a child to readers and writers. Unlike os/exec, it never
// waits for a daemon that inherited a pipe to close it.
type streams struct {
	childEnds []*os.File
	finishers []func() error
}

func (s *streams) connect(cmd *exec.Cmd, c Command) (err error) {
	if cmd.Stdin, err = s.input(c.Stdin); err != nil {
		return err
	}
	if c.SpoolDir != "" {
		cmd.Stdout, err = s.spool(c.SpoolDir, c.Stdout)
	} else {
		cmd.Stdout, err = s.output(c.Stdout)
	}
	if err != nil {
		return err
	}
	if reflect.ValueOf(c.Stdout).Comparable() && c.Stdout == c.Stderr {
		cmd.Stderr = cmd.Stdout // one pipe keeps the order
		return nil
	}
	cmd.Stderr, err = s.output(c.Stderr)
	return err
}

func (s *streams) input(from io.Reader) (io.Reader, error) {
	if _, isFile := from.(*os.File); isFile || from == nil {
		return from, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(w, from) // a child need not read its input
		_ = w.Close()
	}()
	s.childEnds = append(s.childEnds, r)
	s.finishers = append(s.finishers, func() error { _ = w.Close(); return nil })
	return r, nil
}

func (s *streams) output(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	w, finish, err := Pipe(to)
	if err != nil {
		return nil, err
	}
	s.childEnds, s.finishers = append(s.childEnds, w), append(s.finishers, finish)
	return w, nil
}

// Pipe returns a file for a child's output, which the caller must close, and
// copies from it to a writer. Once the child has ended, finish waits for the
// writer to take all that the child wrote, but not for a daemon to close the pipe.
func Pipe(to io.Writer) (childEnd *os.File, finish func() error, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	sink, done := &nonFailingWriter{to: to}, make(chan struct{})
	go func() {
		defer close(done)
		if _, err := io.Copy(sink, r); errors.Is(err, os.ErrDeadlineExceeded) {
			drain(sink, r)
		}
	}()
	return w, func() error {
		_ = r.SetReadDeadline(time.Now())
		<-done
		_ = r.Close()
		return sink.err
	}, nil
}

// drain copies what is in the pipe now, without waiting for more.
func drain(to io.Writer, pipe *os.File) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		buf := make([]byte, 32<<10)
		for total := 0; total < maxPipeSize; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			_, _ = to.Write(buf[:n])
			total += n
		}
	})
}

func (s *streams) closeChildEnds() {
	for _, end := range s.childEnds {
		_ = end.Close()
	}
}

func (s *streams) finish() (err error) {
	for _, finish := range s.finishers {
		err = errors.Join(err, finish())
	}
	return err
}

// nonFailingWriter discards output after a failure, so that the child never blocks.
type nonFailingWriter struct {
	to  io.Writer
	err error
}

func (w *nonFailingWriter) Write(p []byte) (int, error) {
	if w.err == nil {
		if _, err := w.to.Write(p); err != nil {
			w.err = fmt.Errorf("write output: %w", err)
		}
	}
	return len(p), nil
}
