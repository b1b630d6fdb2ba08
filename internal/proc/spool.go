package proc

import (
	"errors"
	"io"
	"os"
	"time"
)

// A file cannot be waited on, so a spool is polled: less often the longer it is quiet.
const (
	shortestPoll = time.Millisecond
	longestPoll  = 50 * time.Millisecond
)

// spool connects a child's output to a writer through a nameless file in dir.
func (s *streams) spool(dir string, to io.Writer) (io.Writer, error) {
	w, err := os.CreateTemp(dir, "spool")
	if err != nil {
		return nil, err
	}
	s.childEnds = append(s.childEnds, w)
	r, err := os.Open(w.Name())
	_ = os.Remove(w.Name()) // or else it goes with dir
	if err != nil {
		return nil, err
	}
	sink, ended, done := &nonFailingWriter{to: to}, make(chan struct{}), make(chan error)
	go func() { done <- follow(sink, r, ended) }()
	s.finishers = append(s.finishers, func() error {
		close(ended)
		err := <-done
		return errors.Join(err, sink.err, r.Close())
	})
	return w, nil
}

// follow copies a file as it grows, up to the size that it has once ended is closed.
func follow(to io.Writer, file *os.File, ended <-chan struct{}) error {
	buf, copied := make([]byte, 32<<10), int64(0)
	for pause, last := shortestPoll, false; !last; pause = min(2*pause, longestPoll) {
		select {
		case <-ended:
			last = true
		case <-time.After(pause):
		}
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if info.Size() > copied {
			if _, err := io.CopyBuffer(to, io.NewSectionReader(file, copied, info.Size()-copied), buf); err != nil {
				return err
			}
			copied, pause = info.Size(), shortestPoll
		}
	}
	return nil
}
