package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Entry is what a tree or an index holds at a path. With [filemode.Empty], that is nothing.
type Entry struct {
	Path string
	Mode filemode.FileMode
	ID   string
}

// Files lists the paths in a commit or a tree, from the repository's root.
func (r *Repo) Files(ctx context.Context, rev string) ([]string, error) {
	return r.listTree(ctx, rev, "--name-only")
}

// Tracked is [Repo.Files] of HEAD. Before the first commit there are none.
func (r *Repo) Tracked(ctx context.Context) ([]string, error) {
	paths, err := r.Files(ctx, "HEAD")
	if err != nil {
		if _, unborn := r.ResolveCommit(ctx, "HEAD"); errors.Is(unborn, ErrNotFound) {
			return nil, nil
		}
	}
	return paths, err
}

// FileSizes maps each file in a commit or a tree to its size in bytes.
func (r *Repo) FileSizes(ctx context.Context, rev string) (map[string]int64, error) {
	entries, err := r.listTree(ctx, rev, "--long")
	sizes := make(map[string]int64, len(entries))
	for _, entry := range entries {
		details, path, _ := strings.Cut(entry, "\t")
		if size, err := strconv.ParseInt(details[strings.LastIndexByte(details, ' ')+1:], 10, 64); err == nil { // not a submodule
			sizes[path] = size
		}
	}
	return sizes, err
}

func (r *Repo) listTree(ctx context.Context, rev, form string) ([]string, error) {
	return r.command("list the files of "+rev, words("ls-tree", "-r", "-z", "--full-tree", form, "--end-of-options", rev)).Fields(ctx)
}

// WriteFile stores content, and returns the entry of a plain file that holds it at path.
func (r *Repo) WriteFile(ctx context.Context, path string, content []byte) (Entry, error) {
	id, err := r.command("store "+path, words("hash-object", "-w", "--stdin")).Stdin(bytes.NewReader(content)).Line(ctx)
	return Entry{path, filemode.Regular, id}, err
}

// MakeTree writes a tree that has the given files at its top, and returns its id.
func (r *Repo) MakeTree(ctx context.Context, files ...Entry) (string, error) {
	return r.command("write a tree", words("mktree", "-z")).feed(records(files, "blob "), "\x00").Line(ctx)
}

// records spells entries for git's input, with kind before each id.
func records(entries []Entry, kind string) (lines []string) {
	for _, e := range entries {
		lines = append(lines, fmt.Sprintf("%o %s%s\t%s", uint32(e.Mode), kind, e.ID, e.Path))
	}
	return lines
}

// OnTree calls use with a copy of r whose index is a temporary one that holds a tree.
func (r *Repo) OnTree(ctx context.Context, tree string, use func(*Repo) error) error {
	dir, err := os.MkdirTemp("", "orch-index")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch := r.WithIndex(filepath.Join(dir, "index")).WithConfig(
		"core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath="+os.DevNull)
	if err := scratch.ReadTree(ctx, IndexOnly, tree); err != nil {
		return err
	}
	return use(scratch)
}
