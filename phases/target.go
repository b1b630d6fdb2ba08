package phases

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/text"
)

// followTarget moves the run's base to the target's new tip, so that the work
// is merged and validated again there.
func (d *driver) followTarget(ctx context.Context, tip string) error {
	target, base := d.stored.Target, d.run.Base.Commit
	if tip == "" {
		return fmt.Errorf("the target branch %s is gone: bring it back with `git branch %[1]s %s`", target, text.ShortID(base))
	}
	smuggled, err := d.workerCommitIn(ctx, tip)
	if err != nil {
		return err
	}
	if smuggled != "" {
		d.record(schedule.Halted{Status: schedule.StatusBlocked, Detail: fmt.Sprintf(
			"%s has gained commit %s, which was made in a worker's worktree and passed no gate; restore it with `git update-ref %s %s %s`",
			target, text.ShortID(smuggled), git.BranchRef(target), base, tip)})
		return nil
	}
	moved, err := d.snapshot(ctx, tip)
	if err != nil {
		return err
	}
	descends, err := d.repo.Holds(ctx, tip, base)
	if err != nil {
		return err
	}
	if d.proposes() {
		target = "the remote's " + target
	}
	note := fmt.Sprintf("%s was rewritten and is now at %s, so each worker's changes are applied to it as one commit", target, text.ShortID(tip))
	if d.proposes() {
		note = fmt.Sprintf("%s is at %s, without commits that the work started from, so each worker's changes are applied to it as one commit", target, text.ShortID(tip))
	}
	if descends {
		gained, err := d.repo.Oneline(ctx, base+".."+tip)
		if err != nil {
			return err
		}
		note = fmt.Sprintf("%s has moved, so the work is merged and validated on its new tip; it gained %s", target, text.List(gained, 10))
	}
	d.record(schedule.Noted{Text: note}, schedule.Rebased{Base: moved, Rewritten: !descends})
	return nil
}

// workerCommitIn returns a commit that tip has gained and that a worker made by
// itself, or "". Such commits are kept under the attempt's ref, apart from its
// task commit.
func (d *driver) workerCommitIn(ctx context.Context, tip string) (string, error) {
	saved, err := d.repo.Refs(ctx, "refs/orch/"+d.run.ID)
	if err != nil {
		return "", err
	}
	var revs strings.Builder
	for _, j := range d.run.Jobs {
		if id := saved[job.SaveRef(d.run.ID, j.Kind, j.ID, j.Worker, j.Attempt)]; id != "" && j.Kind == job.Work {
			fmt.Fprintf(&revs, "%s\n^%s\n", id, j.Start)
			if j.Result != nil && j.Result.Tree != "" {
				fmt.Fprintf(&revs, "^%s\n", j.Result.Commit)
			}
		}
	}
	if revs.Len() == 0 {
		return "", nil
	}
	own, err := d.repo.Git("rev-list", "--ignore-missing", "--stdin").Stdin(strings.NewReader(revs.String())).Line(ctx)
	if err != nil || own == "" {
		return "", err
	}
	gained, err := d.gainedFromElsewhere(ctx, tip)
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
func (d *driver) gainedFromElsewhere(ctx context.Context, tip string) ([]string, error) {
	gained, err := d.repo.Git("rev-list", "--ignore-missing", tip, "^"+d.run.Base.Commit, "--not", "--remotes", "--").Line(ctx)
	if err != nil {
		return nil, err
	}
	visited := func(ref string) []string {
		commits, _ := d.repo.Git("rev-list", "--walk-reflogs", "--max-count=1000", ref, "--").Line(ctx) // there may be no log
		return strings.Fields(commits)
	}
	stops, theirs := visited(git.BranchRef(d.stored.Target)), visited("HEAD")
	return slices.DeleteFunc(strings.Fields(gained), func(commit string) bool {
		return slices.Contains(theirs, commit) || len(stops) > 0 && !slices.Contains(stops, commit)
	}), nil
}
