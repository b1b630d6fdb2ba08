package phases

import (
	"context"
	"errors"
	"fmt"
)

// pinReads replaces each explorer's `reads` by the commit that it names, so
// that a revision which has moved is a change to the plan like any other.
func (d *driver) pinReads(ctx context.Context) error {
	var errs []error
	for i, w := range d.stored.Workers {
		if w.Reads == "" {
			continue
		}
		commit, err := d.repo.CommitNamed(ctx, w.Reads)
		if err != nil {
			return err
		}
		if commit == "" {
			errs = append(errs, fmt.Errorf("worker %s reads %q, which names no commit: fetch it, or correct the name", w.ID, w.Reads))
		}
		d.stored.Workers[i].Reads = commit
		if d.plan != nil {
			d.plan.Workers[i].Reads = commit
		}
	}
	return errors.Join(errs...)
}
