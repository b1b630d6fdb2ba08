package phases

import (
	"cmp"
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// earlier is a run that a plan may continue. The zero value is none.
type earlier struct {
	run  *store.Run
	past plan.Past
}

// loadRun reads the plan, and the run that it continues, which is nil if it starts a new one.
func loadRun(ctx context.Context, repo *git.Repo, opts Options) (*plan.Loaded, *store.Run, error) {
	if err := repo.CheckNotMadeBare(ctx); err != nil {
		return nil, nil, err
	}
	var ids []string
	var last earlier
	findPast := func(l *plan.Loaded) {
		if ids = runsOf(ctx, repo, l, opts); len(ids) > 0 {
			last = readEarlier(ctx, repo, ids[0])
		}
	}
	needsPast := false // only a plan with foreach does
	loaded, err := load(ctx, repo, opts, func(l *plan.Loaded) plan.Past {
		needsPast = true
		findPast(l)
		return last.past
	})
	if err != nil {
		return nil, nil, err
	}
	if !needsPast {
		findPast(loaded)
	}
	// Only a file can come to hold another plan.
	if last.run == nil || opts.Key != "" || loaded.Path == "" || last.run.Continues(loaded.Plan.Redacted()) {
		return loaded, last.run.UnlessUndone(), nil
	}
	var resumed earlier
	for _, id := range ids[1:] {
		if e := readEarlier(ctx, repo, id); e.run != nil && e.run.ReturnsTo(loaded.Plan.Redacted()) {
			resumed = e
			break
		}
	}
	if needsPast {
		loaded, err = load(ctx, repo, opts, func(*plan.Loaded) plan.Past { return resumed.past })
	}
	return loaded, resumed.run.UnlessUndone(), err
}

func load(ctx context.Context, repo *git.Repo, opts Options, past func(*plan.Loaded) plan.Past) (*plan.Loaded, error) {
	from := plan.In(ctx, repo)
	from.File, from.Stdin, from.Source, from.Past = opts.File, opts.Stdin, opts.Source, past
	from.Jobs, from.Executor, from.WorkerAdapter = opts.Jobs, opts.Executor, opts.WorkerAdapter
	loaded, err := plan.Load(from)
	if err == nil {
		loaded.Plan.Target = cmp.Or(opts.Target, loaded.Plan.Target)
	}
	return loaded, err
}

// runsOf returns the runs that a start with these options may continue, the last
// first. Preflight and holding the run report whatever is wrong.
func runsOf(ctx context.Context, repo *git.Repo, loaded *plan.Loaded, opts Options) []string {
	if opts.Fresh {
		return nil
	}
	target := refname.Short(cmp.Or(opts.Target, loaded.Plan.Target))
	if target == "" {
		target, _ = repo.CurrentBranch(ctx)
	}
	ids, _ := store.Of(repo).FindAll(runKey(repo, loaded, opts.Key, target))
	return ids
}

// readEarlier returns none for a run that cannot be read.
func readEarlier(ctx context.Context, repo *git.Repo, id string) earlier {
	var past plan.Past
	run := store.Of(repo).New(id)
	err := run.Refresh(func(e schedule.Event) {
		switch fact := e.Fact.(type) {
		case schedule.Started:
			past.Add(fact.Plan)
		case schedule.Replanned:
			past.Add(fact.Plan)
		}
	})
	switch {
	case err != nil:
		return earlier{}
	case run.Plan == nil: // its first event is torn
		return earlier{}
	case run.Status == schedule.StatusUndone:
		return earlier{run: run}
	}
	past.Landed = func(id string) bool { return run.Task(id) != nil && run.Task(id).Landed() }
	past.Tracked = func() (paths []string) {
		for _, landed := range run.Landings {
			// A commit that git has collected holds nothing.
			listed, _ := repo.Files(ctx, landed.From)
			paths = append(paths, listed...)
		}
		return paths
	}
	return earlier{run, past}
}
