package phases

import (
	"context"
	"errors"
	"fmt"
)

// pinReads replaces each explorer's `reads` and `settings_from` by the commit that
// it names, so that a revision which has moved is a change to the plan like any other.
func (l *launch) pinReads(ctx context.Context) error {
	var errs []error
	for i := range l.plan.Workers {
		w := &l.plan.Workers[i]
		for _, revision := range []*string{&w.Reads, &w.SettingsFrom} {
			if *revision == "" {
				continue
			}
			commit, err := l.repo.CommitNamed(ctx, *revision)
			if err != nil {
				return err
			}
			if commit == "" {
				errs = append(errs, fmt.Errorf("worker %s reads %q, which names no commit: fetch it, or correct the name", w.ID, *revision))
			}
			*revision = commit
		}
	}
	return errors.Join(errs...)
}
