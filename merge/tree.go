package merge

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/scope"
)

// parseMode reads a mode as git does, which ignores most permission bits. What is
// no mode gives [filemode.Empty].
func parseMode(text string) filemode.FileMode {
	const kindBits = 0o170000
	mode, err := filemode.New(text)
	switch kind := mode & kindBits; {
	case err != nil:
		return filemode.Empty
	case kind == filemode.Dir || kind == filemode.Symlink:
		return kind
	case kind != filemode.Regular&kindBits:
		return filemode.Submodule
	case mode&0o100 != 0:
		return filemode.Executable
	}
	return filemode.Regular
}

// version is what a tree or an index holds at a path. The zero value is nothing.
type version struct {
	mode filemode.FileMode
	hash string // raw bytes
}

func (v version) exists() bool    { return v.mode != 0 }
func (v version) isBlob() bool    { return v.mode.IsFile() }
func (v version) isRegular() bool { return v.isBlob() && v.mode != filemode.Symlink }
func (v version) id() string      { return hex.EncodeToString([]byte(v.hash)) }

func (v version) at(path string) git.Entry { return git.Entry{Path: path, Mode: v.mode, ID: v.id()} }

// subtree is the id of the tree that v is, or "".
func (v version) subtree() string {
	if v.mode != filemode.Dir {
		return ""
	}
	return v.id()
}

type entry struct {
	name string
	version
}

// compareEntries is git's order, in which a directory's name ends in a slash.
func compareEntries(a, b entry) int {
	shared := min(len(a.name), len(b.name))
	if order := strings.Compare(a.name[:shared], b.name[:shared]); order != 0 {
		return order
	}
	return cmp.Compare(a.byteAt(shared), b.byteAt(shared))
}

func (e entry) byteAt(i int) byte {
	switch {
	case i < len(e.name):
		return e.name[i]
	case e.mode == filemode.Dir:
		return '/'
	}
	return 0
}

// tree is one directory.
type tree struct {
	entries []entry

	foldOnce sync.Once
	folded   map[string][]entry
}

func parseTree(object git.Object) (*tree, error) {
	hashSize := len(object.ID) / 2
	t := &tree{entries: make([]entry, 0, len(object.Data)/(hashSize+16))}
	for data := object.Data; data != ""; {
		header, rest, _ := strings.Cut(data, "\x00")
		modeText, name, _ := strings.Cut(header, " ")
		mode := parseMode(modeText)
		if mode == filemode.Empty || name == "" || strings.Contains(name, "/") || len(rest) < hashSize {
			return nil, fmt.Errorf("tree %s is malformed: run `git fsck`", object.ID)
		}
		t.entries = append(t.entries, entry{name, version{mode, rest[:hashSize]}})
		data = rest[hashSize:]
	}
	return t, nil
}

func (t *tree) find(name string) version {
	for _, kind := range []filemode.FileMode{filemode.Regular, filemode.Dir} {
		if i, ok := slices.BinarySearchFunc(t.entries, entry{name, version{mode: kind}}, compareEntries); ok {
			return t.entries[i].version
		}
	}
	return version{}
}

// findFold returns the entries that a file system which ignores case would take for name.
func (t *tree) findFold(name string) []entry {
	t.foldOnce.Do(func() {
		t.folded = make(map[string][]entry, len(t.entries))
		for i, e := range t.entries {
			key := scope.Fold(e.name)
			if twins, ok := t.folded[key]; ok {
				t.folded[key] = append(twins, e)
			} else {
				t.folded[key] = t.entries[i : i+1 : i+1]
			}
		}
	})
	return t.folded[scope.Fold(name)]
}

// treeCache keeps trees for the next gate, which mostly reads the same ones.
type treeCache struct {
	mu      sync.Mutex
	trees   map[string]*tree
	entries int
}

const maxCachedEntries = 300_000

func (c *treeCache) get(id string) *tree {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trees[id]
}

func (c *treeCache) put(id string, t *tree) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trees == nil || c.entries > maxCachedEntries {
		c.trees, c.entries = map[string]*tree{}, 0
	}
	c.trees[id] = t
	c.entries += len(t.entries)
}

// readTree reads the tree with the given id; "" is the empty tree.
func (r *Repo) readTree(ctx context.Context, id string) (*tree, error) {
	if id == "" {
		return &tree{}, nil
	}
	if t := r.trees.get(id); t != nil {
		return t, nil
	}
	object, err := r.readObject(ctx, id, "tree")
	if err != nil {
		return nil, err
	}
	t, err := parseTree(object)
	if err == nil {
		r.trees.put(id, t)
	}
	return t, err
}

// readObject reads an object that another one names, and that must thus exist.
func (r *Repo) readObject(ctx context.Context, id, kind string) (git.Object, error) {
	object, err := r.objects.Read(ctx, id)
	if errors.Is(err, git.ErrNotFound) || err == nil && object.Type != kind {
		return git.Object{}, fmt.Errorf("%s %s is missing: fetch it, or run `git fsck`", kind, id)
	}
	return object, err
}

// resolveTree returns the id of the tree that rev names.
func (r *Repo) resolveTree(ctx context.Context, rev string) (string, error) {
	object, err := r.objects.Read(ctx, rev+"^{tree}")
	return object.ID, err
}

// lookUp returns what the tree root holds at path.
func (r *Repo) lookUp(ctx context.Context, root, path string) (found version, err error) {
	for name := range strings.SplitSeq(path, "/") {
		t, err := r.readTree(ctx, root)
		if err != nil {
			return version{}, err
		}
		found = t.find(name)
		root = found.subtree()
	}
	return found, nil
}

// change is a path, never a directory, that differs between two trees.
type change struct {
	path     string
	from, to version
}

// diff compares two trees, and reads only the directories that differ.
func (r *Repo) diff(ctx context.Context, from, to string) ([]change, error) {
	return r.appendDiff(ctx, nil, "", from, to)
}

func (r *Repo) appendDiff(ctx context.Context, changes []change, prefix, from, to string) ([]change, error) {
	err := r.eachDifference(ctx, from, to, func(name string, from, to version) (err error) {
		if from.mode == filemode.Dir || to.mode == filemode.Dir {
			changes, err = r.appendDiff(ctx, changes, prefix+name+"/", from.subtree(), to.subtree())
		} else {
			changes = append(changes, change{prefix + name, from, to})
		}
		return err
	})
	return changes, err
}

// eachDifference visits the entries that differ between two trees, without
// descending. A file and a directory of one name are two entries.
func (r *Repo) eachDifference(ctx context.Context, from, to string, visit func(name string, from, to version) error) error {
	if from == to {
		return nil
	}
	fromTree, err := r.readTree(ctx, from)
	if err != nil {
		return err
	}
	toTree, err := r.readTree(ctx, to)
	if err != nil {
		return err
	}
	for a, b := fromTree.entries, toTree.entries; err == nil && len(a)+len(b) > 0; {
		switch {
		case len(a) > 0 && len(b) > 0 && a[0] == b[0]:
			a, b = a[1:], b[1:]
		case len(b) == 0 || len(a) > 0 && compareEntries(a[0], b[0]) < 0:
			err, a = visit(a[0].name, a[0].version, version{}), a[1:]
		case len(a) == 0 || compareEntries(a[0], b[0]) > 0:
			err, b = visit(b[0].name, version{}, b[0].version), b[1:]
		default:
			err, a, b = visit(a[0].name, a[0].version, b[0].version), a[1:], b[1:]
		}
	}
	return err
}
