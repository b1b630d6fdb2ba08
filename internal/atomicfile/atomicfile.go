// Package atomicfile replaces files so that a reader sees each whole, as it was
// before or as it is after.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path by one with the given mode, less the umask.
func Write(path string, content []byte, mode fs.FileMode) error {
	return write(path, content, mode, func(*os.File) error { return nil })
}

// WriteDurably is [Write] for a file that must be whole after a power cut too.
func WriteDurably(path string, content []byte, mode fs.FileMode) error {
	return write(path, content, mode, (*os.File).Sync)
}

// WriteExactly is [Write] whatever the umask.
func WriteExactly(path string, content []byte, mode fs.FileMode) error {
	return write(path, content, mode, func(file *os.File) error { return file.Chmod(mode) })
}

// Symlink replaces what is at path by a link to target.
func Symlink(target, path string) error {
	return replace(path, func(draft string) error { return os.Symlink(target, draft) })
}

func write(path string, content []byte, mode fs.FileMode, finish func(*os.File) error) error {
	return replace(path, func(draft string) error {
		file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = file.Write(content)
		return errors.Join(err, finish(file), file.Close())
	})
}

func replace(path string, create func(draft string) error) error {
	draft := filepath.Join(filepath.Dir(path), ".orch-"+rand.Text()[:8])
	err := create(draft)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}
