// Package scripts finds the scripts that shell commands run, by reading them.
// It follows shell scripts, makefiles, justfiles and the scripts of package.json.
// What a test runner discovers for itself is no script.
package scripts

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Tree is the files of a commit.
type Tree interface {
	// Read returns [fs.ErrNotExist] for a path that is not a file.
	Read(path string) ([]byte, error)
	Paths() ([]string, error)
}

// Edit gives a path new content or, with Remove, none.
type Edit struct {
	Path    string
	Content []byte
	Remove  bool
}

// Restore returns the edits that give work the target's version of each script
// that the commands run there, in order of path. A script that the target lacks
// has no other version, and is left alone.
func Restore(target, work Tree, commands []string) ([]Edit, error) {
	f := &finder{tree: target, files: map[string]bool{}, entries: map[string][]string{}, visited: map[string]bool{}}
	for _, command := range commands {
		f.shell(command, []string{"."})
	}
	var edits []Edit
	errs := []error{f.err}
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		old, had, oldErr := read(target, name)
		now, has, nowErr := read(work, name)
		errs = append(errs, oldErr, nowErr)
		if entries := f.entries[name]; entries != nil {
			old = restoreEntries(old, now, entries)
		}
		if had != has || !bytes.Equal(old, now) {
			edits = append(edits, Edit{Path: name, Content: old, Remove: !had})
		}
	}
	return edits, errors.Join(errs...)
}

func read(tree Tree, name string) (content []byte, found bool, err error) {
	content, err = tree.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return content, err == nil, err
}

// finder collects scripts. Where it cannot tell which directory a command runs
// in, it tries several: those are the dirs that its methods take.
type finder struct {
	tree Tree
	// files decide what runs, some of them by being absent.
	files map[string]bool
	// entries names the scripts that run, for each package.json among the files.
	entries map[string][]string
	visited map[string]bool
	err     error
}

// open reads a file, and counts it among the scripts if it is there.
func (f *finder) open(name string) (string, bool) {
	if !fs.ValidPath(name) {
		return "", false
	}
	content, found, err := read(f.tree, name)
	f.err = errors.Join(f.err, err)
	if found {
		f.files[name] = true
	}
	return string(content), found
}

// openFirst opens the first of names that dir holds. The earlier ones count as
// well, since a new one would take its place.
func (f *finder) openFirst(dir string, names []string) string {
	for i, name := range names {
		if content, found := f.open(path.Join(dir, name)); found {
			for _, earlier := range names[:i] {
				f.files[path.Join(dir, earlier)] = true
			}
			return content
		}
	}
	return ""
}

// visit reports whether this is the first visit to a place, so that cycles end.
func (f *finder) visit(place ...string) bool {
	key := strings.Join(place, "\x00")
	first := !f.visited[key]
	f.visited[key] = true
	return first
}

// resolve returns the paths in the tree that a word may name. One that starts
// with an expansion, as "$(dirname "$0")/lib.sh" does, counts from any of dirs.
func resolve(word string, dirs []string) []string {
	if i := strings.LastIndex(word, unknown); i >= 0 {
		word = strings.TrimPrefix(word[i+len(unknown):], "/")
	}
	var paths []string
	for _, dir := range dirs {
		if name := path.Join(dir, word); !path.IsAbs(word) && fs.ValidPath(name) {
			paths = with(paths, name)
		}
	}
	return paths
}

// with returns a list that also holds the values, and leaves list as it is.
func with(list []string, values ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(list, values))))
}
