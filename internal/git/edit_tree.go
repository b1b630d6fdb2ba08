package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// TreeEdit sets Path to an object. Mode "000000" removes it.
type TreeEdit struct{ Path, Mode, ID string }

// EditTree writes the tree that differs from base by edits, and returns its id.
func (r *Repo) EditTree(ctx context.Context, base string, edits []TreeEdit) (string, error) {
	dir, err := os.MkdirTemp("", "orch-index")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	scratch := r.With("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
	run := func(args ...string) *Command {
		return scratch.Git(args...).Config("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false")
	}

	var entries strings.Builder
	for _, edit := range edits {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", edit.Mode, edit.ID, edit.Path)
	}
	if err := run("read-tree", base).Run(ctx); err != nil {
		return "", err
	}
	if err := run("update-index", "--replace", "-z", "--index-info").Stdin(strings.NewReader(entries.String())).Run(ctx); err != nil {
		return "", err
	}
	return run("write-tree", "--missing-ok").Line(ctx)
}
