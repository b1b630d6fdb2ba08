package effects

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/schedule"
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
		traced.Gained, err = w.Repo.Oneline(ctx, base+".."+tip)
	}
	return traced, err
}

// workerCommitIn returns a commit that tip has gained and that a worker made by
// itself, or "". Such commits are kept under the attempt's ref, apart from its
// task commit.
func (w *world) workerCommitIn(ctx context.Context, tip string) (string, error) {
	saved, err := w.Repo.Refs(ctx, "refs/orch/"+w.Run.ID)
	if err != nil {
		return "", err
	}
	var revs strings.Builder
	for _, j := range w.Run.Jobs {
		if id := saved[job.SaveRef(w.Run.ID, j.Kind, j.ID, j.Worker, j.Attempt)]; id != "" && j.Kind == job.Work {
			fmt.Fprintf(&revs, "%s\n^%s\n", id, j.Start)
			if j.Result != nil && j.Result.Tree != "" {
				fmt.Fprintf(&revs, "^%s\n", j.Result.Commit)
			}
		}
	}
	if revs.Len() == 0 {
		return "", nil
	}
	own, err := w.Repo.Git("rev-list", "--ignore-missing", "--stdin").Stdin(strings.NewReader(revs.String())).Line(ctx)
	if err != nil || own == "" {
		return "", err
	}
	gained, err := w.gainedFromElsewhere(ctx, tip)
	for commit := range strings.FieldsSeq(own) {
		if slices.Contains(gained, commit) {
			return commit, err
		}
	}
	return "", err
}

// gainedFromElsewhere returns the target's new commits, less the person's own: a
// worker that has only looked at those, or rebased onto them, holds them too.
// The person's are known from a remote, or from the log of their checkout.
func (w *world) gainedFromElsewhere(ctx context.Context, tip string) ([]string, error) {
	gained, err := w.Repo.Git("rev-list", "--ignore-missing", tip, "^"+w.Run.Base.Commit, "--not", "--remotes", "--").Line(ctx)
	if err != nil {
		return nil, err
	}
	visited := func(ref string) []string {
		commits, _ := w.Repo.Git("rev-list", "--walk-reflogs", "--max-count=1000", ref, "--").Line(ctx) // there may be no log
		return strings.Fields(commits)
	}
	stops, theirs := visited(git.BranchRef(w.Run.Plan.Target)), visited("HEAD")
	return slices.DeleteFunc(strings.Fields(gained), func(commit string) bool {
		return slices.Contains(theirs, commit) || len(stops) > 0 && !slices.Contains(stops, commit)
	}), nil
}
