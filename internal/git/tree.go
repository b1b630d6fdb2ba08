package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/text"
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

// Entries is [Repo.Files] with each file's mode and id.
func (r *Repo) Entries(ctx context.Context, rev string) ([]Entry, error) {
	lines, err := r.listTree(ctx, rev, "--no-abbrev")
	entries := make([]Entry, len(lines))
	for i, line := range lines {
		about, path, _ := strings.Cut(line, "\t") // mode, type and id
		modeText, _, _ := strings.Cut(about, " ")
		mode, _ := filemode.New(modeText)
		entries[i] = Entry{path, mode, about[strings.LastIndexByte(about, ' ')+1:]}
	}
	return entries, err
}

// Grep returns those of a commit's paths that are text, and have a line that
// matches an extended regular expression.
func (r *Repo) Grep(ctx context.Context, commit, pattern string, paths []string) (found []string, err error) {
	for some := range slices.Chunk(paths, 500) {
		names, err := r.With("GIT_LITERAL_PATHSPECS=1").command("search files",
			words("grep", "--no-color", "--no-recurse-submodules", "-I", "-l", "-z", "-E", pattern, commit, "--"), some).Fields(ctx)
		if unlessNo(err) != nil {
			return nil, err
		}
		found = append(found, text.Each(names, func(name string) string { return strings.TrimPrefix(name, commit+":") })...)
	}
	return found, nil
}

// Mentions reports whether a file of one of the commits holds any line of text,
// which stays off the command line.
func (r *Repo) Mentions(ctx context.Context, text string, commits ...string) (bool, error) {
	return r.command("search files", words("grep", "-q", "-F", "-f", "-", "--no-recurse-submodules"), commits, words("--", ":/")).Stdin(strings.NewReader(text)).test(ctx)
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
func records(entries []Entry, kind string) []string {
	return text.Each(entries, func(e Entry) string { return fmt.Sprintf("%o %s%s\t%s", uint32(e.Mode), kind, e.ID, e.Path) })
}

// EditTree writes the tree that differs from base by edits, and returns its id.
func (r *Repo) EditTree(ctx context.Context, base string, edits []Entry) (tree string, err error) {
	err = r.OnTree(ctx, base, func(scratch *Repo) error {
		if err := scratch.SetEntries(ctx, edits); err != nil {
			return err
		}
		tree, err = scratch.WriteTree(ctx)
		return err
	})
	return tree, err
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
	if err := scratch.ReadTree(ctx, Afresh, tree); err != nil {
		return err
	}
	return use(scratch)
}
