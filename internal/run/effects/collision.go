package effects

import (
	"context"
	"slices"
	"time"

	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/worktree"
)

const (
	// draftInterval is the least time between two looks at the workers' files.
	draftInterval = 3 * time.Second
	// draftRest is how many times as long as a look took the next one waits, so that a large repository is looked at less often.
	draftRest = 30
)

// writer is what a look needs to know of a task whose files are being written.
type writer struct {
	id, saveRef string
	allowed     []string
}

// comparison is one look at the files of some pairs of writers.
type comparison struct {
	pairs       [][2]*writer
	hasSetup    bool
	maxFileSize int64

	peek   *worktree.Peek
	drafts map[*writer]*worktree.Draft // nil for one that has none
}

func (w *world) compareDrafts(e schedule.CompareDrafts) task {
	p := w.Run.Plan
	c := comparison{pairs: w.pairsOfWriters(), hasSetup: len(p.Worktrees.Setup) > 0, maxFileSize: int64(p.Budgets.MaxFileSize), drafts: map[*writer]*worktree.Draft{}}
	return func() (schedule.Fact, error) {
		compared := schedule.DraftsCompared{CompareDrafts: e}
		select {
		case <-w.lasting.Done():
			return compared, nil
		case <-time.After(max(draftInterval, draftRest*w.comparingTook)):
		}
		began := time.Now()
		compared.Collisions = w.findCollisions(c)
		w.comparingTook = time.Since(began)
		return compared, nil
	}
}

func (w *world) pairsOfWriters() (pairs [][2]*writer) {
	tasks := w.Run.Writers()
	writers := make([]*writer, len(tasks))
	for i, t := range tasks {
		writers[i] = &writer{t.ID, w.Run.SaveRef(t.Writing()), t.Spec.AllowedArtifacts}
		for k, earlier := range tasks[:i] {
			if t.MayCollide(earlier) {
				pairs = append(pairs, [2]*writer{writers[k], writers[i]})
			}
		}
	}
	return pairs
}

// findCollisions passes over what it cannot read. The files change as it looks,
// another look follows, and a warning is not worth stopping a run for.
func (w *world) findCollisions(c comparison) (found []schedule.Collided) {
	c.pairs = slices.DeleteFunc(c.pairs, func(pair [2]*writer) bool {
		_, overlap := scope.Overlap(pair[0].allowed, pair[1].allowed)
		return !overlap
	})
	if len(c.pairs) == 0 {
		return nil
	}
	var err error
	if c.peek, err = worktree.NewPeek(w.Repo); err != nil {
		return nil
	}
	defer c.peek.Close()
	for _, pair := range c.pairs {
		if paths, _ := c.conflicts(w.lasting, pair); len(paths) > 0 {
			found = append(found, schedule.Collided{Workers: [2]string{pair[0].id, pair[1].id}, Paths: paths})
		}
	}
	return found
}

func (c comparison) draft(ctx context.Context, of *writer) *worktree.Draft {
	if _, looked := c.drafts[of]; !looked {
		c.drafts[of] = nil
		if draft, err := c.peek.Draft(ctx, of.saveRef, c.hasSetup); err == nil {
			c.drafts[of] = draft
		}
	}
	return c.drafts[of]
}

// conflicts returns the paths that both of a pair have changed, and that git cannot merge. It reads no other file.
func (c comparison) conflicts(ctx context.Context, pair [2]*writer) ([]string, error) {
	a, b := c.draft(ctx, pair[0]), c.draft(ctx, pair[1])
	if a == nil || b == nil {
		return nil, nil
	}
	shared := slices.DeleteFunc(slices.Clone(a.Paths), func(path string) bool {
		_, both := slices.BinarySearch(b.Paths, path)
		return !both
	})
	if len(shared) == 0 {
		return nil, nil
	}
	var commits [2]string
	for i, draft := range []*worktree.Draft{a, b} {
		var err error
		if commits[i], _, err = draft.Commit(ctx, shared, c.maxFileSize); err != nil {
			return nil, err
		}
	}
	_, conflicts, err := c.peek.Repo().MergeTrees(ctx, commits[0], commits[1])
	return slices.DeleteFunc(shared, func(path string) bool {
		_, conflicted := conflicts[path]
		return !conflicted
	}), err
}
