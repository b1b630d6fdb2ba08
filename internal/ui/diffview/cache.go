package diffview

import (
	"context"
	"encoding/json"

	"github.com/orch/orch/internal/git"
)

// Cache makes one page after another of a run that goes on, and reads and colours only
// the diffs that are new. The zero value is ready. It is not safe for concurrent use.
type Cache struct {
	last map[string]cached // by [Change.source]
}

type cached struct {
	change  *Change
	drawing *Drawing
}

// Page loads r, and returns its page.
func (c *Cache) Page(ctx context.Context, repo *git.Repo, r *Review) (Page, error) {
	sources := map[*Change]string{}
	unread := *r
	unread.Changes = nil
	for _, change := range r.Changes {
		sources[change] = change.source()
		if _, known := c.last[sources[change]]; !known {
			unread.Changes = append(unread.Changes, change)
		}
	}
	if err := unread.Load(ctx, repo, WithLines); err != nil {
		return Page{}, err
	}
	drawings, kept := drawAll(unread.Changes), map[string]cached{}
	for change, source := range sources {
		if known, ok := c.last[source]; ok {
			*change, drawings[change] = *known.change, known.drawing
		}
		kept[source] = cached{change, drawings[change]}
	}
	c.last = kept
	return r.page(drawings), nil
}

// source is all that is known of c before it is loaded.
func (c *Change) source() string {
	encoded, _ := json.Marshal(c) // it holds nothing that cannot be encoded
	return string(encoded)
}
