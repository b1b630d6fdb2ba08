package agent

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

const (
	followInterval = 100 * time.Millisecond
	maxLine        = 1 << 20
	headSize       = 4096
)

// follower hands over the lines of a worker's report file as they are written.
type follower struct {
	path string
	line func(string)
	warn func(string)

	lines  text.LineWriter
	offset int64
	head   []byte // how the file began, which tells a rewritten file from a longer one
}

// start follows the file until the returned function is called, which reads the rest.
func (f *follower) start() (finish func()) {
	ctx, stop := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() {
		for proc.Sleep(ctx, followInterval) == nil {
			f.read()
		}
	})
	return func() {
		stop()
		following.Wait()
		f.read()
		f.lines.Flush()
	}
}

func (f *follower) read() {
	// The file is the worker's, and may be gone or have become a pipe.
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	head := make([]byte, headSize)
	n, _ := file.ReadAt(head, 0)
	size, _ := file.Seek(0, io.SeekEnd)
	if n == 0 {
		return
	}
	if f.head == nil || size < f.offset || !bytes.HasPrefix(head[:n], f.head) {
		f.offset, f.lines = 0, text.LineWriter{Limit: maxLine, Line: f.take}
	}
	copied, _ := io.Copy(&f.lines, io.NewSectionReader(file, f.offset, size-f.offset))
	f.head, f.offset = head[:n], f.offset+copied
}

func (f *follower) take(line []byte, size int) {
	if size > maxLine {
		f.warn(fmt.Sprintf("a line of %d bytes in ORCH_REPORT was ignored: the limit is %d", size, maxLine))
		return
	}
	f.line(string(line))
}
