package diffview

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/orch/orch/internal/git"
)

// Cache makes one page after another of a run that goes on, and reads and colours only
// the diffs that are new. The zero value is ready. It is not safe for concurrent use.
type Cache struct {
	loaded   map[string]*Change // by [Change.source]
	drawings map[string]*Drawing
}

// Page loads r, and returns its page.
func (c *Cache) Page(ctx context.Context, repo *git.Repo, r *Review) (Page, error) {
	loaded, unread := map[string]*Change{}, Review{}
	for _, change := range r.Changes {
		source := change.source()
		// Without a commit, the files are those of a worktree, and may be others by now.
		if known := c.loaded[source]; known != nil && change.Diff.Commit != "" {
			*change = *known
		} else {
			unread.Changes = append(unread.Changes, change)
		}
		loaded[source] = change
	}
	if err := unread.Load(ctx, repo, WithLines); err != nil {
		return Page{}, err
	}
	page := r.page(c.drawings)
	c.loaded, c.drawings = loaded, maps.Clone(page.Drawings)
	return page, nil
}

// source is all that is known of c before it is loaded.
func (c *Change) source() string {
	encoded, _ := json.Marshal(c) // it holds nothing that cannot be encoded
	return string(encoded)
}
