package merge

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/git"
)

// indexEntry is an entry of a checkout's index.
type indexEntry struct {
	path string
	version
	unmerged, skipWorktree, assumeUnchanged bool
}

// readDraft returns the entries that are unmerged, or whose path is wanted.
func (c *checkout) readDraft(ctx context.Context, wanted func(path string) bool) (map[string]indexEntry, error) {
	staged, err := c.git.Staged(ctx)
	if err != nil {
		return nil, err
	}
	entries := map[string]indexEntry{}
	for _, e := range staged {
		if !e.Unmerged && !wanted(e.Path) {
			continue
		}
		hash, err := hex.DecodeString(e.ID)
		if err != nil {
			return nil, fmt.Errorf("read the index at %s: %w", e.Path, err)
		}
		entries[e.Path] = indexEntry{e.Path, version{e.Mode, string(hash)}, e.Unmerged, e.SkipWorktree, e.AssumeUnchanged}
	}
	return entries, nil
}

// follow brings a prepared checkout from one commit to the other.
func (l landing) follow(ctx context.Context, c *checkout, from, to string) error {
	if c.current {
		return nil
	}
	if err := c.removeLeftovers(); err != nil {
		return err
	}
	var restore []git.Entry
	for _, leftover := range c.leftovers {
		if leftover.from.exists() {
			restore = append(restore, leftover.from.at(leftover.path))
		}
	}
	if err := c.git.SetEntries(ctx, restore); err != nil {
		return err
	}
	if err := c.git.ReadTree(ctx, git.Switch, from, to); err != nil {
		return err
	}
	var skipped, assumed []string
	for _, e := range c.hidden {
		if e.skipWorktree {
			skipped = append(skipped, e.path)
		}
		if e.assumeUnchanged {
			assumed = append(assumed, e.path)
		}
	}
	if err := c.git.UpdateIndex(ctx, git.SkipWorktree, skipped); err != nil {
		return err
	}
	if err := c.git.UpdateIndex(ctx, git.AssumeUnchanged, assumed); err != nil {
		return err
	}
	return os.Rename(c.draft(), c.index())
}

// removeEmpty removes a directory that holds only directories.
func removeEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && entry.IsDir() {
			err = removeEmpty(filepath.Join(dir, entry.Name()))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(dir)
}
