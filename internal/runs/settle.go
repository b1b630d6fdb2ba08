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
	if h.Status != schedule.StatusRunning && h.Status != schedule.StatusInterrupted {
		return nil
	}
	// Ctrl-C leaves no job open, but it reaches git too.
	if err := h.RemoveRefLocks(repo); err != nil {
		return err
	}
	for _, j := range h.Running() {
		result := job.Result{Outcome: job.Interrupted}
		if w := h.Worker(j.Worker); j.Kind == job.Work && w != nil && h.Branch(w) != "" {
			saved, err := h.gatherWork(ctx, repo, j, git.BranchRef(h.Branch(w)))
			if err != nil {
				return err
			} else if saved != "" {
				result.Base, result.Commit = j.Start, saved
			}
		}
		if err := h.Record(schedule.JobFinished{Job: j.ID, Result: result}); err != nil {
			return err
		}
	}
	return nil
}

// gatherWork returns the commit that holds what a killed job wrote, or "", and
// points both its save ref and its branch there. A branch that stayed at some
// commit of the worker's own could later pass for a person's fix.
func (h *Holder) gatherWork(ctx context.Context, repo *git.Repo, j *schedule.Job, branch string) (string, error) {
	saveRef := job.SaveRef(h.ID, j.Kind, j.ID, j.Worker, j.Attempt)
	ids, err := repo.Lookup(ctx, saveRef, branch)
	if err != nil {
		return "", err
	}
	saved, tip := ids[0], ids[1]
	if tip == "" || tip == saved {
		return saved, nil
	}
	if saved == "" {
		// The worktree is lost, so the branch has all that is left, unless the job never got to move it.
		own, err := repo.Oneline(ctx, tip, "--not", j.Start, "--glob=refs/orch/"+h.ID+"/*")
		if err != nil || len(own) == 0 {
			return "", err
		}
		return tip, repo.UpdateRefs(ctx, "orch: recover", git.RefUpdate{Ref: saveRef, New: tip})
	}
	checkout, err := repo.Git("for-each-ref", "--format=%(worktreepath)", "--merged="+saved, branch).Output(ctx)
	if err != nil || string(checkout) != "\n" { // a person is using the branch, or has committed to it
		return saved, err
	}
	return saved, repo.UpdateRefs(ctx, "orch: recover", git.RefUpdate{Ref: branch, New: saved, Old: tip})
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
