package effects

import (
	"cmp"
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/schedule"
)

func (w *world) traceBranch(ctx context.Context, effect schedule.TraceBranch) (_ schedule.BranchTraced, err error) {
	traced, t := schedule.BranchTraced{TraceBranch: effect}, w.Run.Task(effect.Worker)
	if traced.Commits, err = w.Repo.Commits(ctx, git.Walk{From: []string{effect.Tip}, Not: []string{effect.Target}}); err != nil {
		return traced, err
	}
	if traced.Unpulled, err = w.unpulledIn(ctx, effect); err != nil {
		return traced, err
	}
	unpushed, err := w.unpushedIn(ctx, effect.Tip)
	if err != nil {
		return traced, err
	}
	squashed := w.Run.SquashedAncestors(t)
	if unpushed != "" {
		squashed = append(squashed, unpushed)
	}
	if len(squashed) == 0 && !t.Landed() {
		return traced, nil
	}
	fork, err := w.Repo.MergeBase(ctx, effect.Target, effect.Tip)
	if fork == "" {
		return traced, err
	}
	trees, err := w.Repo.Lookup(ctx, fork+"^{tree}", effect.Tip+"^{tree}")
	if err != nil {
		return traced, err
	}
	traced.Empty = trees[0] == trees[1]
	traced.Since, err = w.latestBetween(ctx, fork, effect.Tip, squashed)
	return traced, err
}

// latestBetween returns the latest of commits that descends from fork and that tip holds, or "".
func (w *world) latestBetween(ctx context.Context, fork, tip string, commits []string) (string, error) {
	latest := fork
	for _, commit := range commits {
		later, err := w.Repo.Holds(ctx, tip, commit)
		if later {
			later, err = w.Repo.IsAncestor(ctx, latest, commit)
		}
		if err != nil {
			return "", err
		} else if later {
			latest = commit
		}
	}
	if latest == fork {
		return "", nil
	}
	return latest, nil
}

func (w *world) keepFix(ctx context.Context, fix schedule.KeepFix) (schedule.FixKept, error) {
	return schedule.FixKept(fix), w.Repo.UpdateRefs(ctx, "orch: keep a fix", git.RefUpdate{Ref: refname.Fix(w.Run.ID, fix.Worker, fix.Commit), New: fix.Commit})
}

func (w *world) publish(ctx context.Context, effect schedule.Publish) ([]schedule.Fact, error) {
	ref := refname.Branch(w.Run.IntegrationBranch())
	err := w.Repo.UpdateRefs(ctx, "orch: merge", git.RefUpdate{Ref: ref, New: effect.Commit, Old: effect.From})
	if err != nil && effect.From != "" {
		if tips, _ := w.Repo.Lookup(ctx, ref); len(tips) > 0 && tips[0] != effect.From {
			return w.survey(ctx)
		}
	}
	return one(schedule.Published{Commit: effect.Commit}, err)
}

// unpulledIn describes the commits that a branch brings along because it was cut
// from a remote that is ahead of the target.
func (w *world) unpulledIn(ctx context.Context, branch schedule.TraceBranch) ([]string, error) {
	target := w.Run.Plan.Target
	ids, err := w.Repo.Lookup(ctx, refname.Remote(cmp.Or(w.Config["branch."+target+".remote"], "origin"), target))
	if err != nil {
		return nil, err
	}
	if ids[0] == "" {
		return nil, nil
	}
	shared, err := w.Repo.MergeBase(ctx, ids[0], branch.Tip)
	if shared == "" {
		return nil, err
	}
	return w.Repo.Oneline(ctx, git.Walk{From: []string{shared}, Not: []string{branch.Target}})
}
