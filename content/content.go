// Package content holds the files that drive orch: the worker contract, and the
// templates, roles, workflows, presets and schemas.
package content

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

//go:embed */*
var files embed.FS

// OverrideDir is where a repository keeps its own versions of these files,
// relative to the root of its checkout.
const OverrideDir = ".orch/content"

// Read returns the file called name, such as "roles/builder.md". If it is
// [Overridable], a file of that name under root's [OverrideDir] is read in its
// place, and need not have a built-in counterpart. An empty root reads built-in
// files only. The error for an unknown name wraps [fs.ErrNotExist].
func Read(root, name string) ([]byte, error) {
	if root != "" && Overridable(name) {
		data, err := os.ReadFile(filepath.Join(root, OverrideDir, name))
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return data, err
		}
	}
	data, err := files.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("read content %q: %w", name, fs.ErrNotExist)
	}
	return data, nil
}

// Overridable reports whether a repository may replace the file called name.
// Templates, roles, workflows and presets may be replaced. The standards and
// schemas describe the program itself, so they may not.
func Overridable(name string) bool {
	dir, _, _ := strings.Cut(name, "/")
	return fs.ValidPath(name) && slices.Contains([]string{"templates", "roles", "workflows", "presets"}, dir)
}

// Names returns the names of the built-in files, sorted.
func Names() []string {
	var names []string
	// Walking an embedded tree cannot fail.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	slices.Sort(names)
	return names
}
