package runs

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/schedule"
)

// SettleJobs ends the jobs that a killed orch left open, each with whatever has
// been saved of its work. The pool must have been recovered first.
func (h *Holder) SettleJobs(ctx context.Context, repo *git.Repo) error {
	// Ctrl-C leaves no job open, but it reaches git too.
	if h.Status == schedule.StatusInterrupted {
		return h.RemoveRefLocks(repo)
	}
	if h.Status != schedule.StatusRunning {
		return nil
	}
	open := h.Running()
	var refs []string
	for _, j := range open {
		refs = append(refs, job.SaveRef(h.ID, j.Kind, j.ID, j.Worker, j.Attempt))
	}
	saved, err := repo.Lookup(ctx, refs...)
	if err != nil {
		return err
	}
	for i, j := range open {
		result := job.Result{Outcome: job.Interrupted}
		if j.Kind == job.Work && saved[i] != "" {
			result.Base, result.Commit = j.Start, saved[i]
		}
		if err := h.Record(schedule.JobFinished{Job: j.ID, Result: result}); err != nil {
			return err
		}
	}
	return h.RemoveRefLocks(repo)
}

// RemoveRefLocks clears what a git that was killed with orch left on this run's
// own refs, which only the run's holder writes.
func (h *Holder) RemoveRefLocks(repo *git.Repo) error {
	for _, refs := range []string{"refs/orch/" + h.ID, git.BranchRef(h.Plan.BranchPrefix + "/" + h.ID)} {
		err := filepath.WalkDir(filepath.Join(repo.CommonDir, refs), func(path string, _ fs.DirEntry, err error) error {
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
