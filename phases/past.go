package phases

import (
	"cmp"
	"context"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
)

// pastOf reads the past of the run that a start with these options continues.
// Preflight and holding the run report whatever is wrong.
func pastOf(ctx context.Context, repo *git.Repo, loaded plan.Loaded, opts Options) (past plan.Past) {
	if opts.Fresh {
		return past
	}
	target := strings.TrimPrefix(cmp.Or(opts.Target, loaded.Plan.Target), "refs/heads/")
	if target == "" {
		target, _ = repo.CurrentBranch(ctx)
	}
	loaded.Plan = &plan.Plan{Target: target}
	id, _ := runs.Of(repo).Find(runKey(repo, &loaded, opts.Key))
	if id == "" {
		return past
	}
	run := runs.Of(repo).New(id)
	err := run.Refresh(func(e schedule.Event) {
		switch fact := e.Fact.(type) {
		case schedule.Started:
			past.Add(fact.Plan)
		case schedule.Replanned:
			past.Add(fact.Plan)
		}
	})
	if err != nil || run.Status == schedule.StatusUndone {
		return plan.Past{}
	}
	past.Landed = func(id string) bool { return run.Worker(id) != nil && run.Worker(id).Landed }
	past.Tracked = func() (paths []string) {
		for _, landed := range run.Landings {
			// A commit that git has collected holds nothing.
			listed, _ := repo.Git("ls-tree", "-r", "-z", "--name-only", "--full-tree", landed.From).Fields(ctx)
			paths = append(paths, listed...)
		}
		return paths
	}
	return past
}
