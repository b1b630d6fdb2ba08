// Package fspath answers questions about paths in the file system.
package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// Exists reports whether there is an entry at path, be it a broken link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Physical resolves the symbolic links in as much of path as exists.
func Physical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Physical(parent), filepath.Base(path))
	}
	return path
}

// Below returns path relative to dir, if it is dir or lies in it. For dir itself
// that is "". It compares the text of clean paths, and follows no link.
func Below(dir, path string) (relative string, ok bool) {
	rest, ok := strings.CutPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

// Holds reports whether path is dir or lies in it, as [Below] does.
func Holds(dir, path string) bool {
	_, ok := Below(dir, path)
	return ok
}
