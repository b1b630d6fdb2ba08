package control

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/runs"
)

// cleanDamaged deals with a run of which only the id is known.
func (c *cleaner) cleanDamaged(ctx context.Context, run *runs.Run) error {
	if !c.force || run.Live {
		c.keep("run %s: its journal is damaged, so it may hold work that has not landed", run.ID)
		return nil
	}
	saved := "refs/orch/" + run.ID + "/"
	refs, err := c.repo.Refs(ctx, saved, "refs/heads/")
	if err != nil {
		return err
	}
	checkouts, err := checkoutsByBranch(ctx, c.repo)
	if err != nil {
		return err
	}
	var deletions []git.RefUpdate
	for ref, commit := range refs {
		switch {
		case !strings.HasPrefix(ref, saved) && path.Base(path.Dir(ref)) != run.ID:
		case checkouts[ref] != "":
			c.keep("%s: it is checked out in %s", strings.TrimPrefix(ref, "refs/heads/"), checkouts[ref])
		default:
			deletions = append(deletions, git.RefUpdate{Ref: ref, Old: commit})
		}
	}
	if err := c.deleteRefs(ctx, deletions); err != nil {
		return err
	}
	return errors.Join(c.remove(run.ReportDir()), c.remove(run.Dir))
}
