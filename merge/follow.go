package merge

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/git"
)

// indexEntry is a line of git ls-files --stage -v.
type indexEntry struct {
	path string
	version
	unmerged, skipWorktree, assumeUnchanged bool
}

// onDraft prepares a command that works on the draft of the index.
func (c *checkout) onDraft(args ...string) *git.Command {
	return c.git.Git(args...).Env("GIT_INDEX_FILE="+c.draft()).Config("core.fsmonitor=false", "core.ignoreStat=false", "core.safecrlf=false")
}

// readDraft returns the entries that are unmerged, or whose path is wanted.
func (c *checkout) readDraft(ctx context.Context, wanted func(path string) bool) (map[string]indexEntry, error) {
	lines, err := c.onDraft("ls-files", "--stage", "-v", "-z").Fields(ctx)
	if err != nil {
		return nil, err
	}
	entries := map[string]indexEntry{}
	for _, line := range lines {
		header, path, _ := strings.Cut(line, "\t")
		unmerged := !strings.HasSuffix(header, " 0")
		if !unmerged && !wanted(path) {
			continue
		}
		var tag rune
		var v version
		var id string
		if _, err := fmt.Sscanf(header, "%c %o %s", &tag, &v.mode, &id); err != nil {
			return nil, fmt.Errorf("git ls-files printed %q: %w", line, err)
		}
		hash, err := hex.DecodeString(id)
		if err != nil {
			return nil, fmt.Errorf("git ls-files printed %q: %w", line, err)
		}
		v.hash = string(hash)
		entries[path] = indexEntry{path, v, unmerged, tag == 'S' || tag == 's', tag >= 'a'}
	}
	return entries, nil
}

// updateDraft feeds records to git update-index, if there are any.
func (l landing) updateDraft(ctx context.Context, c *checkout, records []string, flags ...string) error {
	if len(records) == 0 {
		return nil
	}
	input := strings.NewReader(strings.Join(records, "\x00") + "\x00")
	return l.run(ctx, c.onDraft(append([]string{"update-index", "-z"}, flags...)...).Stdin(input))
}

func indexRecord(path string, v version) string {
	return fmt.Sprintf("%o %s\t%s", v.mode, v.id(), path)
}

// follow brings a prepared checkout from one commit to the other.
func (l landing) follow(ctx context.Context, c *checkout, from, to string) error {
	if c.current {
		return nil
	}
	if err := c.removeLeftovers(); err != nil {
		return err
	}
	var restore []string
	for _, leftover := range c.leftovers {
		if leftover.from.exists() {
			restore = append(restore, indexRecord(leftover.path, leftover.from))
		}
	}
	if err := l.updateDraft(ctx, c, restore, "--index-info"); err != nil {
		return err
	}
	if err := l.run(ctx, c.onDraft("read-tree", "-m", "-u", "--no-recurse-submodules", from, to)); err != nil {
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
	if err := l.updateDraft(ctx, c, skipped, "--skip-worktree", "--stdin"); err != nil {
		return err
	}
	if err := l.updateDraft(ctx, c, assumed, "--assume-unchanged", "--stdin"); err != nil {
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
