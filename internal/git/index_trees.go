package git

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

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
type TreeWriter struct {
	repo *Repo

	mu      sync.Mutex
	process *Process
}

// TreeWriter returns a writer that starts git when it is first used.
func (r *Repo) TreeWriter() *TreeWriter { return &TreeWriter{repo: r} }

// Write stores the trees that x does not know yet, notes them in x, and returns
// the id of the root.
func (w *TreeWriter) Write(ctx context.Context, x *Index) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasRunning := w.process != nil
	id, err := w.write(ctx, x, "")
	if err != nil && wasRunning { // Ctrl-C ends it, just when there is work to save
		id, err = w.write(ctx, x, "")
	}
	return id, err
}

func (w *TreeWriter) write(ctx context.Context, x *Index, dir string) (id string, err error) {
	if known := x.trees[dir]; known != "" {
		return hex.EncodeToString([]byte(known)), nil
	}
	var listing []byte
	x.Children(dir, func(name string, i int, isDir bool) {
		switch entry := x.Entry(i); {
		case err != nil:
		case isDir:
			id, err = w.write(ctx, x, child(dir, name))
			listing = fmt.Appendf(listing, "40000 tree %s\t%s\x00", id, name)
		case entry.Mode == filemode.Submodule:
			listing = fmt.Appendf(listing, "%o commit %s\t%s\x00", entry.Mode, entry.ID(), name)
		default:
			listing = fmt.Appendf(listing, "%o blob %s\t%s\x00", entry.Mode, entry.ID(), name)
		}
	})
	if err != nil {
		return "", err
	}
	if id, err = w.request(ctx, append(listing, 0)); err != nil {
		return "", err
	}
	raw, err := hex.DecodeString(id)
	x.trees[dir], x.encoded = string(raw), ""
	return id, err
}

func (w *TreeWriter) request(ctx context.Context, listing []byte) (id string, err error) {
	if w.process == nil {
		// A partial clone lacks the files that were never checked out.
		if w.process, err = w.repo.command("write a tree", words("mktree", "-z", "--batch", "--missing")).Start(context.WithoutCancel(ctx)); err != nil {
			return "", err
		}
	}
	if _, err = w.process.In.Write(listing); err == nil {
		id, err = w.process.Out.ReadString('\n')
	}
	if err != nil {
		err = errors.Join(w.process.Wait(), errors.New("no tree was written"))
		w.process = nil
	}
	return strings.TrimSuffix(id, "\n"), err
}

// Close ends the git process. All that it wrote is stored already.
func (w *TreeWriter) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.process != nil {
		_ = w.process.Wait()
		w.process = nil
	}
}
