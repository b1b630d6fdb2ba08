package plan

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/orch/orch/internal/atomicfile"
)

// ReadFile is [ReadLimited] for a file.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadLimited(file)
}

// ReadLimited reads just enough to tell whether the input is too large.
func ReadLimited(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, maxBytes+1)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// DisplayName is the shorter way to path from the working directory, so that an
// editor can jump to it.
func DisplayName(path string) string {
	dir, _ := os.Getwd()
	if physical, err := filepath.EvalSymlinks(dir); err == nil {
		if relative, err := filepath.Rel(physical, path); err == nil && len(relative) < len(path) {
			return relative
		}
	}
	return path
}

// WriteFile replaces a plan whole or not at all. A link stays a link.
func WriteFile(path string, source []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.WriteExactly(path, source, 0o644))
	}
	if !info.Mode().IsRegular() {
		return os.WriteFile(path, source, 0o644)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return atomicfile.WriteExactly(path, source, info.Mode())
}

// readIfThere returns nil if there is no checkout, or no such file in it.
func readIfThere(root, name string) ([]byte, error) {
	if root == "" {
		return nil, nil
	}
	data, err := ReadFile(filepath.Join(root, name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return data, err
}
