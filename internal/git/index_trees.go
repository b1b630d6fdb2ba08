package git

import (
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// treeExtension caches the ids of trees. Each directory has a record, followed
// by those of its subdirectories: "name\0entries subdirectories\n" and its id,
// or -1 entries and no id.
const treeExtension = "TREE"

func (x *Index) parseTree(above, data string) (rest string, ok bool) {
	name, data, _ := strings.Cut(data, "\x00")
	entries, data, _ := strings.Cut(data, " ")
	count, data, _ := strings.Cut(data, "\n")
	subdirectories, err := strconv.Atoi(count)
	known := !strings.HasPrefix(entries, "-")
	if err != nil || known && len(data) < x.idSize {
		return "", false
	}
	dir := child(above, name)
	if known {
		x.trees[dir], data = data[:x.idSize], data[x.idSize:]
	}
	for ok = true; ok && subdirectories > 0; subdirectories-- {
		data, ok = x.parseTree(dir, data)
	}
	return data, ok
}

func (x *Index) appendTree(data []byte, dir, name string) []byte {
	var subdirectories []string
	x.Children(dir, func(name string, _ int, isDir bool) {
		if isDir {
			subdirectories = append(subdirectories, name)
		}
	})
	entries, id := -1, x.trees[dir]
	if from, to := x.Under(dir); id != "" {
		entries = to - from
	}
	data = fmt.Appendf(data, "%s\x00%d %d\n%s", name, entries, len(subdirectories), id)
	for _, name := range subdirectories {
		data = x.appendTree(data, child(dir, name), name)
	}
	return data
}

// TreeWriter does the work of `git write-tree` at the cost of the directories
// that changed, through one long-lived process. It is safe for concurrent use.
type TreeWriter struct{ session }

// TreeWriter returns a writer, which the caller must close.
func (r *Repo) TreeWriter() *TreeWriter {
	// A partial clone lacks the files that were never checked out.
	return &TreeWriter{session{command: r.command("write a tree", words("mktree", "-z", "--batch", "--missing"))}}
}

// Write stores the trees that x does not know yet, notes them in x, and returns
// the id of the root. It is not cut short when ctx ends.
func (w *TreeWriter) Write(ctx context.Context, x *Index) (string, error) {
	ctx = context.WithoutCancel(ctx)
	id, err := w.write(ctx, x, "")
	if err != nil { // Ctrl-C ends the process, just when there is work to save
		return w.write(ctx, x, "")
	}
	return id, nil
}

func (w *TreeWriter) write(ctx context.Context, x *Index, dir string) (id string, err error) {
	if known := x.trees[dir]; known != "" {
		return hex.EncodeToString([]byte(known)), nil
	}
	var entries []Entry
	x.Children(dir, func(name string, i int, isDir bool) {
		switch entry := x.Entry(i); {
		case err != nil:
		case isDir:
			id, err = w.write(ctx, x, child(dir, name))
			entries = append(entries, Entry{Path: name, Mode: filemode.Dir, ID: id})
		default:
			entries = append(entries, Entry{Path: name, Mode: entry.Mode, ID: entry.ID()})
		}
	})
	if err != nil {
		return "", err
	}
	if id, err = w.WriteEntries(ctx, entries); err != nil {
		return "", err
	}
	raw, err := hex.DecodeString(id)
	x.trees[dir], x.encoded = string(raw), ""
	return id, err
}

// WriteEntries stores one directory, whose entries have names for their paths.
func (w *TreeWriter) WriteEntries(ctx context.Context, entries []Entry) (id string, err error) {
	var listing []byte
	for _, entry := range entries {
		kind := "blob"
		switch entry.Mode {
		case filemode.Dir:
			kind = "tree"
		case filemode.Submodule:
			kind = "commit"
		default:
		}
		listing = fmt.Appendf(listing, "%o %s %s\t%s\x00", entry.Mode, kind, entry.ID, entry.Path)
	}
	err = w.ask(ctx, func(p *Process) (err error) {
		id, err = p.request(string(listing) + "\x00")
		return err
	})
	return id, err
}
