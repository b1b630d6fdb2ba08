package phases

import (
	"context"
	"errors"
	"fmt"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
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

// findAdoptedBranches resolves each worker's `branch`. One that has landed may be gone.
func (l *launch) findAdoptedBranches(ctx context.Context) error {
	l.asked.Branches = map[string]string{}
	var errs []error
	for _, w := range l.plan.Workers {
		if w.Branch == "" {
			continue
		}
		tip, err := l.repo.CommitNamed(ctx, w.Branch)
		if err != nil {
			return err
		}
		l.asked.Branches[w.ID] = tip
		if tip == "" && !l.landedEarlier(w) {
			errs = append(errs, fmt.Errorf("worker %s names the branch %q, which does not exist: fetch it, or correct the name", w.ID, w.Branch))
		} else if tip != "" {
			errs = append(errs, l.checkNotReverted(ctx, w, tip))
		}
	}
	return errors.Join(errs...)
}

// checkNotReverted refuses a branch that git takes for merged, in whole or in
// part, though the target is without those changes. Only the person knows
// whether they are wanted back.
func (l *launch) checkNotReverted(ctx context.Context, w plan.Worker, tip string) error {
	if l.landedEarlier(w) && !l.continued.Task(w.ID).Adopts(tip) {
		return nil
	}
	fork, err := l.repo.MergeBase(ctx, l.tip.Commit, tip)
	if err != nil {
		return err
	}
	if fork == "" || fork == l.tip.Commit {
		return nil
	}
	revert, err := store.RevertOf(ctx, l.repo, fork, l.tip.Commit)
	if err != nil {
		return err
	}
	if revert == "" {
		return nil
	}
	return fmt.Errorf("%s holds work that %s has reverted, and merging would leave that out: bring it back with `git revert %s` on %[2]s, or put the commits after %[4]s on a new branch and merge that",
		text.Word(w.Branch), text.Word(l.plan.Target), text.ShortID(revert), text.ShortID(fork))
}

func (l *launch) landedEarlier(spec plan.Worker) bool {
	run := l.continued
	if run == nil {
		return false
	}
	w := run.Task(spec.ID)
	return w != nil && w.Landed() && w.Spec.Branch == spec.Branch
}
