package effects

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/job/remote"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/merge"
)

// recover returns after each of its steps that has facts, so that they are
// durable before the next. The run asks again until it has [schedule.Recovered].
func (w *world) recover(ctx context.Context, effect schedule.Recover) ([]schedule.Fact, error) {
	if w.executor == nil {
		if err := w.openExecutor(ctx, effect.Connect); err != nil {
			return nil, err
		}
	}
	if effect.KeepJobs {
		return []schedule.Fact{schedule.Recovered{}}, nil
	}
	if !w.recalled {
		w.recalled = true
		facts, err := Recall(ctx, w.Repo, w.Run)
		if err != nil {
			facts = append(facts, schedule.Noted{Text: err.Error()})
		}
		if len(facts) > 0 {
			return facts, nil
		}
	}
	if len(w.Run.Running()) > 0 {
		return w.endJobs(ctx)
	}
	return append(sweep(ctx, w.Repo, w.Run.Dir), schedule.Recovered{}), nil
}

// openExecutor also ends whatever a killed orch left running on this machine, and saves its files.
func (w *world) openExecutor(ctx context.Context, connect bool) (err error) {
	if err := report.Hide(w.Run.Run); err != nil {
		return err
	}
	w.merger = merge.Of(w.Repo)
	defer func() { w.closers = append(w.closers, w.merger.Close) }()
	here, err := local.Open(ctx, w.Repo, w.merger, w.Plan)
	if err != nil {
		return err
	}
	w.executor, w.closers = here, append(w.closers, here.Close)
	if err := w.watchSettings(ctx); err != nil {
		return err
	}
	if w.Plan.Remote.Git != "" {
		distant := remote.Open(w.Repo, w.merger, remote.Options{
			Remote: w.Plan.Remote, Run: w.Run.ID, Dir: w.Run.Dir,
			Warn: func(trouble string) { w.tell(schedule.Noted{Text: trouble}) },
		})
		w.executor, w.closers = distant, append(w.closers, distant.Close)
		if connect {
			err = distant.Connect(ctx)
		}
	}
	return cmp.Or(err, w.removeRefLocks())
}

// endJobs ends the jobs that a killed orch left open, each with whatever has been saved of its work.
func (w *world) endJobs(ctx context.Context) ([]schedule.Fact, error) {
	var facts []schedule.Fact
	for _, j := range w.Run.Running() {
		result := job.Result{Outcome: job.Interrupted}
		if t := w.Run.Task(j.Worker); j.Kind == job.Work && !j.Spare && t != nil && w.Run.Branch(t) != "" {
			saved, err := w.gatherWork(ctx, j, refname.Branch(w.Run.Branch(t)))
			if err != nil {
				return facts, err
			} else if saved != "" {
				result.Base, result.Commit = j.Start, saved
			}
		}
		facts = append(facts, schedule.JobFinished{Job: j.ID, Result: result})
	}
	return facts, nil
}

// gatherWork returns the commit that holds what a killed job wrote, or "", and
// points both its save ref and its branch there. A branch that stayed at some
// commit of the worker's own could later pass for a person's fix.
func (w *world) gatherWork(ctx context.Context, j *schedule.Job, branch string) (string, error) {
	saveRef := w.Run.SaveRef(j)
	ids, err := w.Repo.Lookup(ctx, saveRef, branch)
	if err != nil {
		return "", err
	}
	saved, tip := ids[0], ids[1]
	if tip == "" || tip == saved {
		return saved, nil
	}
	if saved == "" {
		// The worktree is lost, so the branch has all that is left, unless the job never got to move it.
		own, err := w.Repo.Commits(ctx, git.Walk{From: []string{tip}, Not: []string{j.Start}, NotRefs: []string{refname.Run(w.Run.ID) + "*"}})
		if err != nil {
			return "", err
		}
		if len(own) == 0 {
			return "", nil
		}
		return tip, w.Repo.UpdateRefs(ctx, "orch: recover", git.RefUpdate{Ref: saveRef, New: tip})
	}
	behind, err := w.Repo.IsAncestor(ctx, tip, saved)
	if !behind { // a person has committed to it
		return saved, err
	}
	checkout, err := w.Repo.CheckedOutIn(ctx, branch)
	if err != nil {
		return saved, err
	}
	if checkout != "" {
		return saved, nil
	}
	return saved, w.Repo.UpdateRefs(ctx, "orch: recover", git.RefUpdate{Ref: branch, New: saved, Old: tip})
}

// removeRefLocks clears what a git that was killed with orch, or by Ctrl-C, left on this run's
// own refs, which only the run's holder writes.
func (w *world) removeRefLocks() error {
	for _, refs := range []string{refname.Run(w.Run.ID), refname.Branch(w.Run.Plan.BranchPrefix + "/" + w.Run.ID)} {
		err := filepath.WalkDir(filepath.Join(w.Repo.CommonDir, refs), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".lock") {
				return os.Remove(path)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
