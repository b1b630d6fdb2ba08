package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/run/store"
)

// ChooseWith is [Choose] for a command about a worker, which is found in whichever
// run has it. If the command applies to none of those, it is the latest of them.
func ChooseWith(ctx context.Context, repo *git.Repo, id, worker string, applies func(*store.Run) bool) (*store.Run, error) {
	run, err := Choose(ctx, repo, id, func(run *store.Run) bool { return Has(run, worker) && applies(run) })
	if err != nil {
		return nil, err
	}
	if Has(run, worker) {
		return run, nil
	}
	if id != "" {
		return nil, run.NoSuchWorker(worker)
	}
	all, err := store.Of(repo).All()
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(run *store.Run) bool { return Has(run, worker) }); i >= 0 {
		return all[i], nil
	}
	if len(all) > 1 {
		return nil, fmt.Errorf("%w; nor has any other run", run.NoSuchWorker(worker))
	}
	return nil, run.NoSuchWorker(worker)
}

// Has reports whether name is one of run's workers or groups, or the task that it was started for.
func Has(run *store.Run, name string) bool {
	return run.Task(name) != nil || run.Group(name) != nil || name != "" && run.Invoked.Task == name
}

// With returns the run that has a worker: the one named by id, or else the latest.
func With(ctx context.Context, repo *git.Repo, id, worker string) (*store.Run, error) {
	return ChooseWith(ctx, repo, id, worker, func(*store.Run) bool { return false })
}

// CheckNotWorker fails in a process that a worker has started, which is not to do what is named.
func CheckNotWorker(repo *git.Repo, what string) error {
	if local.Depth(repo) > 1 {
		return fmt.Errorf("a worker cannot %s: ask for it with `orch signal question TEXT`", what)
	}
	return nil
}
