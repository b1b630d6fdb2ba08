package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/job/remote"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/effects"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/worktree"
)

// Cleaned is what [Clean] did.
type Cleaned struct {
	Worktrees, Refs int
	Freed           int64
	// Kept names what was left, each with the reason.
	Kept []string
}

// Clean deletes unused worktrees, and what landed work has left behind.
// With force it removes unlanded work too. It never touches a live run, an
// adopted branch, or a branch that the person has checked out themselves.
func Clean(ctx context.Context, repo *git.Repo, force bool) (Cleaned, error) {
	runs := store.Of(repo)
	all, damaged, err := runs.ReadAll()
	if err != nil {
		return Cleaned{}, err
	}
	config, err := plan.LoadConfig(runs.Root)
	if err != nil {
		return Cleaned{}, err
	}
	plans := map[string]*plan.Plan{config.Worktrees.Root: config}
	for _, run := range all {
		plans[run.Plan.Worktrees.Root] = run.Plan
	}

	c := cleaner{repo: repo, force: force}
	// Pools come first: they may still hold the files of a killed run.
	for _, root := range slices.Sorted(maps.Keys(plans)) {
		if err := c.cleanPool(ctx, plans[root]); err != nil {
			return c.Cleaned, err
		}
	}
	for _, run := range all {
		if err := c.cleanUnlessLive(ctx, run.ID); err != nil {
			return c.Cleaned, err
		}
	}
	for _, run := range damaged {
		if err := c.cleanDamaged(ctx, run); err != nil {
			return c.Cleaned, err
		}
	}
	err = c.cleanRescued(ctx)
	return c.Cleaned, err
}

// CleanRun is [Clean] for one run. The worktrees, which all runs share, stay.
func CleanRun(ctx context.Context, repo *git.Repo, run *store.Run, force bool) (Cleaned, error) {
	// The pool may still hold the files of the run, if that was killed.
	pool, err := local.OpenPool(ctx, repo, run.Plan)
	if err != nil {
		return Cleaned{}, err
	}
	if err := errors.Join(pool.Recover(ctx), pool.Close()); err != nil {
		return Cleaned{}, err
	}
	c := cleaner{repo: repo, force: force}
	err = c.cleanUnlessLive(ctx, run.ID)
	return c.Cleaned, err
}

type cleaner struct {
	Cleaned
	repo  *git.Repo
	force bool
}

func (c *cleaner) keep(format string, args ...any) {
	c.Kept = append(c.Kept, fmt.Sprintf(format, args...))
}

func (c *cleaner) cleanPool(ctx context.Context, p *plan.Plan) error {
	pool, err := local.OpenPool(ctx, c.repo, p)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := pool.Recover(ctx); err != nil {
		return err
	}
	result, err := pool.Clean(ctx, worktree.CleanOptions{Force: c.force})
	c.Worktrees, c.Freed = c.Worktrees+result.Removed, c.Freed+result.Freed
	c.Kept = append(c.Kept, result.Kept...)
	return err
}

func (c *cleaner) cleanUnlessLive(ctx context.Context, id string) error {
	holder, err := store.Of(c.repo).Hold(ctx, id)
	if _, held := errors.AsType[*store.HeldError](err); held {
		c.keep("run %s: it is going on", id)
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(c.cleanRemote(ctx, holder), c.cleanRun(ctx, holder.Run), holder.Close())
}

// cleanRemote removes what the run has left on the git remote of its plan.
func (c *cleaner) cleanRemote(ctx context.Context, run *store.Holder) error {
	if len(run.Running()) > 0 && !c.force {
		return nil
	}
	facts, unrecalled := effects.Recall(ctx, c.repo, run)
	if err := errors.Join(run.Record(facts...), run.Sync()); err != nil {
		return err
	}
	_, unswept := remote.Sweep(ctx, c.repo, run.Dir)
	if err := errors.Join(unrecalled, unswept); err != nil {
		c.keep("%v", err)
	}
	return nil
}

func (c *cleaner) cleanRun(ctx context.Context, run *store.Run) error {
	if err := run.CheckNotLanding(); err != nil {
		c.keep("%v", err)
		return nil
	}
	if err := run.Observe(ctx, c.repo); err != nil {
		return err
	}
	hasTarget, err := c.repo.Exist(ctx, refname.Branch(run.Plan.Target))
	if err != nil {
		return err
	}
	landed := (hasTarget || run.IsMarkedPushed()) && run.Status == schedule.StatusLanded
	switch {
	case landed || c.force:
	case run.Invoked.RoundOf != 0:
		c.keep("run %s: its work was not pushed to pull request %d", run.ID, run.Invoked.RoundOf)
		return nil
	case run.Status == schedule.StatusLanded:
		c.keep("run %s: the branch %s, on which it landed, is gone", run.ID, run.Plan.Target)
		return nil
	default:
		c.keep("run %s: it is %s, and its work is not on %s", run.ID, run.Status, run.Plan.Target)
		return nil
	}
	if !landed {
		if err := takeBackLanding(ctx, c.repo, run); err != nil {
			c.keep("run %s: %v", run.ID, err)
			return nil
		}
	}
	if err := c.cleanRefs(ctx, run); err != nil {
		return err
	}
	if !landed {
		// Without its refs the run cannot go on. A landed one keeps its journal, for undo.
		return errors.Join(c.remove(run.ReportDir()), c.remove(run.Dir))
	}
	for _, j := range run.Jobs {
		if t := run.Task(j.Worker); c.force || t == nil || t.Status == schedule.TaskPassed && !t.SetAside() {
			err = errors.Join(err, c.remove(run.LogPath(j.ID)))
		}
	}
	return err
}

// removeOpened removes dir if `orch open` made it and, without force, if it
// holds no file of the person's. It returns dir if that is still there.
func (c *cleaner) removeOpened(ctx context.Context, run *store.Run, dir string) string {
	root, _ := openedRoot(ctx, c.repo, run.Plan) // in doubt, dir stays
	if filepath.Dir(dir) != root {
		return dir
	}
	if clean, _ := c.repo.In(dir).IsClean(ctx, true); !clean && !c.force {
		return dir
	}
	size := diskUse(dir)
	if err := c.repo.RemoveWorktree(ctx, dir); err != nil {
		return dir
	}
	c.Worktrees, c.Freed = c.Worktrees+1, c.Freed+size
	return ""
}

func (c *cleaner) remove(path string) error {
	c.Freed += diskUse(path)
	return os.RemoveAll(path)
}

func diskUse(root string) (size int64) {
	_ = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
