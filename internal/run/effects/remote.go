package effects

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/remote"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/merge"
)

// Recall stops the jobs that a killed orch left on other machines, and returns
// what has come of each. Those of which it learns nothing stay open.
func Recall(ctx context.Context, repo *git.Repo, run *store.Holder) ([]schedule.Fact, error) {
	open := run.Running()
	if run.Plan.Remote.Git == "" || len(open) == 0 {
		return nil, nil
	}
	p, err := run.RevealedPlan()
	if err != nil {
		return nil, err
	}
	merger := merge.Of(repo)
	defer merger.Close()

	var mu sync.Mutex
	var facts []schedule.Fact
	learn := func(fact schedule.Fact) {
		mu.Lock()
		defer mu.Unlock()
		facts = append(facts, fact)
	}
	e := remote.Open(repo, merger, remote.Options{
		Remote: p.Remote, Run: run.ID, Dir: run.Dir, Warn: func(trouble string) { learn(schedule.Noted{Text: trouble}) },
	})
	defer e.Close()

	stopped, stop := context.WithCancel(ctx)
	stop()
	var recalling errgroup.Group
	for _, started := range open {
		j, err := run.Describe(started.ID)
		recalling.Go(func() error {
			if err != nil {
				return err
			}
			return recall(stopped, e, j, run.LogPath(j.ID), learn)
		})
	}
	if err = recalling.Wait(); err != nil {
		err = fmt.Errorf("attempts of run %s may still be going on other machines: %w", run.ID, err)
	}
	return facts, err
}

func recall(stopped context.Context, e *remote.Executor, j job.Job, logPath string, learn func(schedule.Fact)) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	out := outputTo(j.ID, learn)
	out.Log = log
	result, err := e.Execute(stopped, j, out)
	if err == nil {
		learn(schedule.JobFinished{Job: j.ID, Result: result})
	}
	return errors.Join(err, log.Close())
}

// sweep is [remote.Sweep] with its outcome as notes. The run may have no open job, and its
// results must be durable: until then the git remote holds their only record.
func sweep(ctx context.Context, repo *git.Repo, runDir string) []schedule.Fact {
	rescued, err := remote.Sweep(ctx, repo, runDir)
	var notes []schedule.Fact
	for _, ref := range rescued {
		notes = append(notes, schedule.Noted{Text: "another machine sent work that was not used; it is kept in " + ref})
	}
	if err != nil {
		notes = append(notes, schedule.Noted{Text: err.Error() + "\n`orch clean` tries again to remove it"})
	}
	return notes
}
