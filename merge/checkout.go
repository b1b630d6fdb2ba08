package merge

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/git"
)

// checkout is a work tree that follows the branch being landed.
type checkout struct {
	dir, gitDir string
	git         *git.Repo // works on the draft of the index

	// Set by landing.prepare.
	current   bool         // it already holds the new commit
	leftovers []change     // files that an interrupted landing wrote
	madeDirs  []string     // directories that it made where files were
	hidden    []indexEntry // entries whose edits the user has told git to overlook
}

func (c *checkout) index() string { return filepath.Join(c.gitDir, "index") }
func (c *checkout) draft() string { return filepath.Join(c.gitDir, "orch-landing-index") }

// checkouts finds the work trees that follow the branch.
func (l landing) checkouts(ctx context.Context) (checkouts []*checkout, err error) {
	found, err := l.repo.git.CheckoutsOf(ctx, l.ref)
	for _, repo := range found {
		c := &checkout{dir: repo.Top, gitDir: repo.GitDir}
		c.git = l.writer(repo).WithIndex(c.draft()).WithConfig("core.fsmonitor=false", "core.ignoreStat=false", "core.safecrlf=false")
		checkouts = append(checkouts, c)
	}
	return checkouts, err
}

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
