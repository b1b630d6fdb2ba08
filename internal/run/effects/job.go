package effects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
)

func (w *world) runJob(id job.ID) task {
	ctx, cancel := context.WithCancel(w.lasting)
	box := newMailbox()
	w.cancels[id], w.mailboxes[id] = cancel, box
	j, err := w.describe(id)
	logPath, holdToRecord := w.Run.LogPath(id), w.redGate(id, j)
	return func() (schedule.Fact, error) {
		defer cancel()
		var result job.Result
		if err == nil {
			result, err = w.execute(ctx, j, logPath, box.inbox)
		}
		if err == nil && result.Outcome == job.Passed {
			result, err = holdToRecord(result)
		}
		switch {
		case err != nil:
			result.Outcome, err = job.Interrupted, fmt.Errorf("%s: %w", cmp.Or(j.Worker.ID, string(j.Kind)), err)
		case w.ctx.Err() != nil && result.Outcome == job.Failed:
			// Ctrl-C reaches git, and a worker that has yet to leave orch's process
			// group, before the job is told to stop. That is not the worker's failure.
			result.Outcome, result.Reason, result.Detail = job.Interrupted, "", ""
			w.tell(schedule.Interrupted{})
		}
		return schedule.JobFinished{Job: id, Result: result}, err
	}
}

// describe completes a job with what the journal does not hold.
func (w *world) describe(id job.ID) (j job.Job, err error) {
	if j, err = w.Run.Describe(id); err != nil {
		return j, err
	}
	if j.Kind == job.Review && j.Worker.ID == "" {
		if j.Briefing.MergeReport, err = report.MergeReport(w.Run.Run); err != nil {
			return j, err
		}
	}
	switch {
	case w.HasEnv:
	case len(j.Worker.Env) > 0:
		return j, errNoEnv
	case j.Kind == job.Validate || j.Kind == job.Verify:
		return j, nil
	default:
		j.Plan.Agents, err = withConfiguredEnv(j.Plan.Agents, w.Run.Root)
		return j, err
	}
	j.Plan.Agents = w.Plan.Agents
	if len(j.Worker.Env) > 0 {
		i := slices.IndexFunc(w.Plan.Workers, func(spec plan.Worker) bool { return spec.ID == j.Worker.ID })
		if i < 0 {
			return j, errors.New("the journal keeps no values of `env`, and the plan lacks this worker: add it there")
		}
		j.Worker.Env = w.Plan.Workers[i].Env
	}
	return j, nil
}

var errNoEnv = errors.New("the journal keeps no values of `env`, and the plan is not on disk: give it to `orch phase run` again")

// withConfiguredEnv returns the journal's agents with the values of their env, which
// must be those that the configuration of the checkout at root gives them.
func withConfiguredEnv(stored map[string]plan.Agent, root string) (map[string]plan.Agent, error) {
	agents := maps.Clone(stored)
	for name, agent := range stored {
		if len(agent.Env) == 0 {
			continue
		}
		config, err := plan.LoadConfig(root)
		if err != nil {
			return nil, err
		}
		if !maps.Equal(config.Redacted().Agents[name].Env, agent.Env) {
			return nil, errNoEnv
		}
		agent.Env = config.Agents[name].Env
		agents[name] = agent
	}
	return agents, nil
}

func (w *world) execute(ctx context.Context, j job.Job, logPath string, inbox <-chan job.Message) (job.Result, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return job.Result{}, err
	}
	var pace reportPace
	out := outputTo(j.ID, w.tell)
	out.Log, out.Inbox = log, inbox
	out.Report = func(r job.Report) {
		if pace.admits() {
			w.tell(schedule.Reported{Job: j.ID, Report: r})
		}
	}
	result, err := w.executor.Execute(ctx, j, out)
	return result, errors.Join(err, log.Close())
}

// reportPace keeps a worker that reports in a loop from flooding the journal.
// Its last word is in its result all the same.
type reportPace struct {
	count int
	last  time.Time
}

func (p *reportPace) admits() bool {
	const unpaced = 200
	if p.count++; p.count > unpaced && time.Since(p.last) < time.Second {
		return false
	}
	p.last = time.Now()
	return true
}
