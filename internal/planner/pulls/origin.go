package pulls

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// findOrigin returns the run whose pull request this is, or nil. head is that of the pull request, if it is known.
func (p *pull) findOrigin(ctx context.Context, head string) (*store.Run, error) {
	runs, err := store.Of(p.repo).All()
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if run.ProposalURL == p.URL || slices.Contains(slices.Collect(maps.Values(run.StackURLs)), p.URL) {
			return run, nil
		}
	}
	// A person may have opened it from a branch that a run has pushed. The name proves
	// nothing: the push may have failed, or the name be in use again.
	for _, run := range runs {
		if head == "" || run.Status == schedule.StatusLanded || !slices.Contains(run.ProposalBranches(), p.Branch) {
			continue
		}
		for _, pushed := range run.Pushed {
			switch held, err := p.repo.Holds(ctx, head, pushed); {
			case err != nil:
				return nil, err
			case held:
				return run, nil
			}
		}
	}
	return nil, nil
}

// recordInOrigin adds to the journal of the run that opened the pull request, while that is proposed.
func (p *pull) recordInOrigin(ctx context.Context, fact func(*store.Run) schedule.Fact) (err error) {
	run, err := store.Of(p.repo).Hold(ctx, p.origin.ID)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if _, proposed := run.Proposal(); len(proposed) == 0 {
		return nil
	}
	if err := run.Record(fact(run.Run)); err != nil {
		return err
	}
	return errors.Join(run.Sync(), report.Write(run.Run))
}

// noteRound makes the run that opened the pull request the latest again. A command
// that names one of its workers, or no run, would otherwise find the round.
func (p *pull) noteRound(ctx context.Context) error {
	if p.origin == nil {
		return nil
	}
	err := p.recordInOrigin(ctx, func(*store.Run) schedule.Fact {
		return schedule.Noted{Text: "agents have worked on the pull request since; `orch runs` lists those rounds"}
	})
	if _, running := errors.AsType[*store.HeldError](err); running {
		return nil // it is the latest as it is
	}
	return err
}

// recordLanding takes a pull request that is merged. One of a stack's is not all of the run's work.
func (p *pull) recordLanding(ctx context.Context, v view) error {
	commit := v.MergeCommit
	if len(p.origin.Stack) > 1 {
		if merged, err := p.stackIsMerged(ctx); !merged {
			return err
		}
		commit = v.BaseTip // another part may have come last
	}
	tree, err := p.repo.Resolve(ctx, commit+"^{tree}")
	if err != nil {
		return err
	}
	return p.recordInOrigin(ctx, func(run *store.Run) schedule.Fact {
		return run.ProposalMerged(schedule.Snapshot{Commit: commit, Tree: tree})
	})
}
