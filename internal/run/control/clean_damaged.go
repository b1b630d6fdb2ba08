package control

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/store"
)

// cleanDamaged deals with a run of which only the id is known.
func (c *cleaner) cleanDamaged(ctx context.Context, run *store.Run) error {
	if !c.force || run.Live {
		c.keep("run %s: its journal is damaged, so it may hold work that has not landed", run.ID)
		return nil
	}
	saved := refname.Run(run.ID)
	refs, err := c.repo.Refs(ctx, saved, refname.Branches)
	if err != nil {
		return err
	}
	var deletions []git.RefUpdate
	for ref, commit := range refs {
		if !strings.HasPrefix(ref, saved) && path.Base(path.Dir(ref)) != run.ID {
			continue
		}
		switch dir, err := c.repo.CheckedOutIn(ctx, ref); {
		case err != nil:
			return err
		case dir != "":
			c.keep("%s: it is checked out in %s", refname.Short(ref), dir)
		default:
			deletions = append(deletions, git.RefUpdate{Ref: ref, Old: commit})
		}
	}
	if err := c.deleteRefs(ctx, deletions); err != nil {
		return err
	}
	return errors.Join(c.remove(run.ReportDir()), c.remove(run.Dir))
}
