package effects

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

func (w *world) compareTarget(ctx context.Context) (schedule.Fact, error) {
	fact, err := w.Run.FindChange(ctx, w.Repo)
	return cmp.Or[schedule.Fact](fact, schedule.TargetCompared{}), err
}

func (w *world) traceTarget(ctx context.Context, tip string) (traced schedule.TargetTraced, err error) {
	base := w.Run.Base.Commit
	if tip == "" {
		return traced, fmt.Errorf("the target branch %s is gone: bring it back with `git branch %[1]s %s`", w.Run.Plan.Target, text.ShortID(base))
	}
	traced.Tip.Commit = tip
	if traced.Tip.Tree, err = w.Repo.Resolve(ctx, tip+"^{tree}"); err != nil {
		return traced, err
	}
	if traced.WorkerCommit, err = w.workerCommitIn(ctx, tip); err != nil {
		return traced, err
	}
	if traced.Descends, err = w.Repo.Holds(ctx, tip, base); traced.Descends {
		traced.Gained, err = w.Repo.Oneline(ctx, git.Walk{From: []string{tip}, Not: []string{base}, NoMerges: true})
	}
	return traced, err
}

// workerCommitIn returns a commit that tip has gained and that a worker made by
// itself, or "". Such commits are kept under the attempt's ref, apart from its
// task commit.
func (w *world) workerCommitIn(ctx context.Context, tip string) (string, error) {
	saved, err := w.Repo.Refs(ctx, refname.Run(w.Run.ID))
	if err != nil {
		return "", err
	}
	walk := git.Walk{IgnoreMissing: true}
	for _, j := range w.Run.Jobs {
		if id := saved[w.Run.SaveRef(j)]; id != "" && j.Kind == job.Work {
			walk.From, walk.Not = append(walk.From, id), append(walk.Not, j.Start)
			if j.Result != nil && j.Result.Tree != "" {
				walk.Not = append(walk.Not, j.Result.Commit)
			}
		}
	}
	own, err := w.Repo.Commits(ctx, walk)
	if len(own) == 0 {
		return "", err
	}
	gained, err := w.gainedFromElsewhere(ctx, tip)
	if i := slices.IndexFunc(own, func(commit string) bool { return slices.Contains(gained, commit) }); i >= 0 {
		return own[i], err
	}
	return "", err
}

// gainedFromElsewhere returns the target's new commits, less the person's own: a
// worker that has only looked at those, or rebased onto them, holds them too.
// The person's are known from a remote, or from the log of their checkout.
func (w *world) gainedFromElsewhere(ctx context.Context, tip string) ([]string, error) {
	gained, err := w.Repo.Commits(ctx, git.Walk{From: []string{tip}, Not: []string{w.Run.Base.Commit}, Unpushed: true, IgnoreMissing: true})
	if err != nil {
		return nil, err
	}
	visited := func(ref string) map[string]bool {
		entries, _ := w.Repo.Reflog(ctx, ref, 1000) // there may be no log
		commits := map[string]bool{}
		for _, entry := range entries {
			commits[entry.Commit] = true
		}
		return commits
	}
	stops, theirs := visited(refname.Branch(w.Run.Plan.Target)), visited("HEAD")
	return slices.DeleteFunc(gained, func(commit string) bool { return theirs[commit] || len(stops) > 0 && !stops[commit] }), nil
}
