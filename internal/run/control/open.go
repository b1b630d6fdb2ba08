package control

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/worktree"
)

// Opened is a worktree in which a person can fix a worker's branch.
type Opened struct {
	Dir, Branch string
	// Merging says that a merge of the accepted work is under way there.
	Merging bool
}

// Open checks a worker's branch out for a person. What they commit there goes
// through the gates when the run is next taken up.
func Open(ctx context.Context, repo *git.Repo, run *store.Run, id string) (Opened, error) {
	t := run.Task(id)
	if t == nil {
		return Opened{}, run.NoSuchWorker(id)
	}
	opened := Opened{Branch: run.Branch(t)}
	if opened.Branch == "" {
		return opened, fmt.Errorf("%s has no branch: it is a %s %s", id, t.Status, t.Spec.Archetype)
	}
	err := offer(ctx, repo, run, t)
	if err != nil {
		return opened, err
	}
	if opened.Dir, err = repo.CheckedOutIn(ctx, refname.Branch(opened.Branch)); err != nil {
		return opened, err
	} else if opened.Dir != "" {
		return opened, nil
	}

	root, err := openedRoot(ctx, repo, run.Plan)
	if err != nil {
		return opened, err
	}
	opened.Dir = filepath.Join(root, run.ID+"-"+id)
	if err := worktree.Add(ctx, repo.Dir(), opened.Dir, opened.Branch); err != nil {
		return opened, err
	}
	if !t.FailsWithOthers() {
		return opened, nil
	}
	// It only fails together with the work before it, so the fix needs that.
	opened.Merging, err = repo.In(opened.Dir).StartMerge(ctx, run.Before(t).Commit)
	return opened, err
}

// offer tells the run that t's branch is a person's to move.
func offer(ctx context.Context, repo *git.Repo, run *store.Run, t *schedule.Task) error {
	tip, err := repo.ResolveCommit(ctx, refname.Branch(run.Branch(t)))
	if errors.Is(err, git.ErrNotFound) {
		return fmt.Errorf("there is no local branch %s to work on", run.Branch(t))
	} else if err != nil {
		return err
	}
	if tip, err = restoreWork(ctx, repo, run, t, tip); err != nil {
		return err
	}
	return Send(ctx, repo, run, schedule.Open{Worker: t.ID, Commit: tip})
}

// restoreWork puts the task's work back on its branch if an attempt has reset that
// and then saved nothing, as when its setup failed. It returns the branch's tip.
func restoreWork(ctx context.Context, repo *git.Repo, run *store.Run, t *schedule.Task, tip string) (string, error) {
	work := t.WorkBehind(tip)
	if work == "" {
		return tip, nil
	}
	moves, err := repo.BranchMove(ctx, run.Branch(t), work)
	if len(moves) == 0 {
		return tip, err
	}
	return work, repo.UpdateRefs(ctx, "orch: open", moves...)
}

func openedRoot(ctx context.Context, repo *git.Repo, p *plan.Plan) (string, error) {
	pool, err := local.OpenPool(ctx, repo, p)
	if err != nil {
		return "", err
	}
	return filepath.Join(pool.Root(), "opened"), pool.Close()
}
