package git

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// TreeEdit sets Path to an object. Mode "000000" removes it.
type TreeEdit struct{ Path, Mode, ID string }

// EditTree writes the tree that differs from base by edits, and returns its id.
func (r *Repo) EditTree(ctx context.Context, base string, edits []TreeEdit) (tree string, err error) {
	var entries []Entry
	for _, e := range edits {
		mode, _ := filemode.New(e.Mode)
		entries = append(entries, Entry{e.Path, mode, e.ID})
	}
	err = r.OnTree(ctx, base, func(scratch *Repo) error {
		if err := scratch.SetEntries(ctx, entries); err != nil {
			return err
		}
		tree, err = scratch.WriteTree(ctx)
		return err
	})
	return tree, err
}
