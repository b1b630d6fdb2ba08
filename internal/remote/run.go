package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/merge"
)

// Recall stops the jobs that a killed orch left on other machines, and records
// what has come of each. Those of which it learns nothing stay open.
func Recall(ctx context.Context, repo *git.Repo, run *runs.Holder) error {
	open := run.Running()
	if run.Plan.Remote.Git == "" || len(open) == 0 {
		return nil
	}
	p, err := run.RevealedPlan()
	if err != nil {
		return err
	}
	merger, err := merge.Open(ctx, repo.Dir())
	if err != nil {
		return err
	}
	defer merger.Close()

	var mu sync.Mutex
	var facts []schedule.Fact
	learn := func(fact schedule.Fact) {
		mu.Lock()
		defer mu.Unlock()
		facts = append(facts, fact)
	}
	e := Open(repo, merger, Options{
		Remote: p.Remote, Run: run.ID, Dir: run.Dir, Warn: func(trouble string) { learn(schedule.Noted{Text: trouble}) },
	})
	defer e.Close()

	stopped, stop := context.WithCancel(ctx)
	stop()
	errs := make([]error, len(open))
	var recalling sync.WaitGroup
	for i, started := range open {
		j, err := run.Describe(started.ID)
		if err != nil {
			errs[i] = err
			continue
		}
		recalling.Go(func() { errs[i] = e.recall(stopped, j, run.LogPath(j.ID), learn) })
	}
	recalling.Wait()
	if err = cmp.Or(errs...); err != nil {
		err = fmt.Errorf("attempts of run %s may still be going on other machines: %w", run.ID, err)
	}
	return errors.Join(err, run.Record(facts...))
}

func (e *Executor) recall(stopped context.Context, j job.Job, logPath string, learn func(schedule.Fact)) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	result, err := e.Execute(stopped, j, job.Output{
		Log:       log,
		Report:    func(job.Report) {},
		Committed: func(work job.Result) { learn(schedule.Committed{Job: j.ID, Result: work}) },
	})
	if err == nil {
		learn(schedule.JobFinished{Job: j.ID, Result: result})
	}
	return errors.Join(err, log.Close())
}

// Tidy sweeps the git remote, unless the run has open jobs. What the person
// should know of that becomes a note.
func Tidy(ctx context.Context, repo *git.Repo, run *runs.Holder) error {
	if len(run.Running()) > 0 {
		return nil
	}
	// Until the results are durable, the git remote holds their only record.
	if err := run.Sync(); err != nil {
		return err
	}
	rescued, err := Sweep(ctx, repo, run.Dir)
	var notes []schedule.Fact
	for _, ref := range rescued {
		notes = append(notes, schedule.Noted{Text: "another machine sent work that was not used; it is kept in " + ref})
	}
	if err != nil {
		notes = append(notes, schedule.Noted{Text: err.Error() + "\n`orch clean` tries again to remove it"})
	}
	return run.Record(notes...)
}
