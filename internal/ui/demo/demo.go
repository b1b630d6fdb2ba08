// Package demo makes the repository that `orch demo` runs in, and checks that
// the run went as the demo says.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/worktree"
)

//go:embed shop
var files embed.FS

// Create makes the repository in dir, or in a temporary directory if dir is "",
// and returns its absolute path.
func Create(ctx context.Context, dir string) (_ string, err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "orch-demo-")
	} else {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return "", err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty: name a new directory, or none", dir)
	}
	shop, _ := fs.Sub(files, "shop") // only a malformed name fails
	if err := os.CopyFS(dir, shop); err != nil {
		return "", err
	}
	return dir, commitAll(ctx, git.At(dir))
}

// commitAll makes a repository of the files in repo's directory.
func commitAll(ctx context.Context, repo *git.Repo) error {
	if err := repo.Init(ctx, "main"); err != nil {
		return err
	}
	// Its own settings, so that it runs the same whatever the person's are.
	for _, setting := range [][2]string{
		{"user.name", "orch demo"}, {"user.email", "demo@example.com"}, {"commit.gpgSign", "false"}, {"core.autocrlf", "false"},
		{"core.excludesFile", os.DevNull}, {"core.hooksPath", filepath.Join(repo.Dir(), ".git", "hooks")},
	} {
		if err := repo.SetConfig(ctx, setting[0], setting[1]); err != nil {
			return err
		}
	}
	if err := repo.AddAll(ctx); err != nil {
		return err
	}
	return repo.CommitIndex(ctx, "Open the shop", nil)
}

// Finish checks that the run in dir landed all but the three faulty workers,
// each refused for its own fault, and removes the run's worktrees.
func Finish(ctx context.Context, dir string) error {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return err
	}
	run, err := store.Of(repo).Open("")
	if err != nil {
		return err
	}
	faults := map[string]job.Reason{"shipping": job.ReasonScope, "pounds": job.ReasonConflict, "receipt": job.ReasonValidation}
	for _, t := range run.Tasks {
		if t.Reason != faults[t.ID] || t.Reason == "" && t.Status != schedule.TaskPassed || run.Status != schedule.StatusLanded {
			return fmt.Errorf("the demo did not go as it should: the run is %s and %s is %s; see `orch log %[2]s` in %[4]s", run.Status, t.ID, t.Status, dir)
		}
	}
	pool, err := local.OpenPool(ctx, repo, run.Plan)
	if err != nil {
		return err
	}
	_, err = pool.Clean(ctx, worktree.CleanOptions{})
	return errors.Join(err, pool.Close())
}
