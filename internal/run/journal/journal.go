// Package journal keeps an append-only file of JSON lines that survives a
// crash at any moment.
package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Version is the format that this orch writes. A journal's first line holds it.
const Version = 1

// ErrNewer means that only a later orch can read the journal.
var ErrNewer = errors.New("it was written by a newer orch")

// ErrDamaged means that a line before the last cannot be read.
var ErrDamaged = errors.New("the journal is damaged")

// ErrEnough ends a [Reader.Read] early, and without an error.
var ErrEnough = errors.New("enough has been read")

// Reader reads a journal that may still be growing.
type Reader struct {
	Path string

	offset int64
	lines  int
}

// Read passes each line that it has not passed before to each. It leaves out a
// last line that is torn: one being written now, or cut short by a crash.
func (r *Reader) Read(each func(line []byte) error) error {
	file, err := os.Open(r.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return err
	}
	in := bufio.NewReaderSize(file, 64<<10)
	for {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err = r.checkVersion(line); err == nil {
			err = each(line)
		}
		if errors.Is(err, ErrNewer) {
			return fmt.Errorf("%s: %w: upgrade orch", r.Path, err)
		}
		if err != nil && !errors.Is(err, ErrEnough) {
			// After a power cut, the end of a file can hold zeros or old data.
			if _, end := in.Peek(1); errors.Is(end, io.EOF) && !json.Valid(line) {
				return nil
			}
			return fmt.Errorf("%s:%d: %w: %w", r.Path, r.lines+1, ErrDamaged, err)
		}
		r.offset += int64(len(line))
		r.lines++
		if errors.Is(err, ErrEnough) {
			return nil
		}
	}
}

func (r *Reader) checkVersion(line []byte) error {
	var header struct {
		Version int `json:"version"`
	}
	if r.lines == 0 && json.Unmarshal(line, &header) == nil && header.Version > Version {
		return fmt.Errorf("%w (format %d; this one reads up to %d)", ErrNewer, header.Version, Version)
	}
	return nil
}

// Writer appends to a journal. Only the process that holds the run may have one.
type Writer struct {
	file    *os.File
	size    int64
	pending bytes.Buffer
}

// Append opens the journal for writing after the last line that r has read,
// and drops the torn line that may follow it. It creates a missing journal.
func (r *Reader) Append() (*Writer, error) {
	file, err := os.OpenFile(r.Path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	err = file.Truncate(r.offset)
	if err == nil && r.offset == 0 {
		err = syncDir(filepath.Dir(r.Path))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Writer{file: file, size: r.offset}, nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Add queues a line for the next Sync.
func (w *Writer) Add(line []byte) {
	w.pending.Write(line)
	w.pending.WriteByte('\n')
}

// Sync makes the queued lines durable. If it fails they stay queued, and a
// later Sync writes them to the same place.
func (w *Writer) Sync() error {
	if w.pending.Len() == 0 {
		return nil
	}
	_, err := w.file.WriteAt(w.pending.Bytes(), w.size)
	if err == nil {
		err = w.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	w.size += int64(w.pending.Len())
	w.pending.Reset()
	return nil
}

// Close closes the file. Lines that were not synced are dropped.
func (w *Writer) Close() error { return w.file.Close() }
