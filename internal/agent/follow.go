package agent

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// Closing a kernel watch takes milliseconds, which a command that is done
	// sooner than this never pays.
	watchDelay = 100 * time.Millisecond
	maxLine    = 1 << 20
	headSize   = 4096
)

// follower hands over the lines of a worker's report file as they are written.
type follower struct {
	path string
	line func(string)
	warn func(string)

	offset int64
	head   []byte // how the file began, which tells a rewritten file from a longer one
}

// start follows the file until the returned function is called, which reads the rest.
func (f *follower) start() (finish func()) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(watchDelay, func() {
		defer close(stopped)
		f.watch(stop)
	})
	return func() {
		close(stop)
		if !timer.Stop() {
			<-stopped
		}
		f.read(true)
	}
}

// watch gives up where the system has no watch to spare: the reports are then
// read when the worker ends.
func (f *follower) watch(stop <-chan struct{}) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return
	}
	defer func() { go watcher.Close() }()
	// The directory, because an editing tool may replace the file.
	if watcher.Add(filepath.Dir(f.path)) != nil {
		return
	}
	for {
		f.read(false)
		select {
		case <-watcher.Events:
		case <-watcher.Errors:
		case <-stop:
			return
		}
	}
}

func (f *follower) read(last bool) {
	// The file is the worker's, and may be gone or have become a pipe.
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return
	}
	head := make([]byte, min(headSize, info.Size()))
	n, _ := file.ReadAt(head, 0)
	if info.Size() < f.offset || !bytes.HasPrefix(head[:n], f.head) {
		f.offset = 0
	}
	f.head = head[:n]
	f.readLines(bufio.NewReader(io.NewSectionReader(file, f.offset, info.Size()-f.offset)), last)
}

func (f *follower) readLines(r *bufio.Reader, last bool) {
	var line strings.Builder
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		if size += len(part); size <= maxLine {
			line.Write(part)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if size == 0 || err != nil && !last {
			return
		}
		if size > maxLine {
			f.warn(fmt.Sprintf("a line of %d bytes in ORCH_REPORT was ignored: the limit is %d", size, maxLine))
		} else {
			f.line(line.String())
		}
		f.offset += int64(size)
		size = 0
		line.Reset()
	}
}
