package store

import (
	"context"

	"github.com/orch/orch/internal/run/schedule"
)

// Follow does [Run.Refresh] now and at each change, until no process holds the
// run, enough reports true, or ctx ends.
func (r *Run) Follow(ctx context.Context, applied func(schedule.Event), enough func() bool) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changes, err := r.Changes(watching)
	if err != nil {
		return err
	}
	for range changes {
		if err := r.Refresh(applied); err != nil {
			return err
		}
		if !r.Live || enough() {
			return nil
		}
	}
	return ctx.Err()
}
