package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/report"
	"github.com/orch/orch/internal/schedule"
)

// startJobs starts the jobs whose decisions have just been made durable.
func (d *driver) startJobs(ctx context.Context) {
	for _, id := range d.unstarted {
		j, err := d.describe(id)
		if d.fail(err); d.broke != nil {
			d.record(schedule.JobFinished{Job: id, Result: job.Result{Outcome: job.Interrupted}})
			continue
		}
		jobCtx, cancel := context.WithCancel(ctx)
		d.cancels[id] = cancel
		logPath := d.run.LogPath(id)
		d.working.Go(func() {
			result, err := d.execute(jobCtx, j, logPath)
			if err != nil {
				result.Outcome = job.Interrupted
				err = fmt.Errorf("%s: %w", cmp.Or(j.Worker.ID, string(j.Kind)), err)
			}
			d.outcomes <- outcome{fact: schedule.JobFinished{Job: id, Result: result}, err: err}
		})
	}
	d.unstarted = nil
}

// describe completes a job with what the journal does not hold.
func (d *driver) describe(id job.ID) (j job.Job, err error) {
	if j, err = d.run.Describe(id); err != nil {
		return j, err
	}
	if j.Kind == job.Review && j.Worker.ID == "" {
		if j.Briefing.MergeReport, err = report.MergeReport(d.run.Run); err != nil {
			return j, err
		}
	}
	if d.plan == nil {
		if len(j.Worker.Env) > 0 || j.Kind != job.Validate && hasAgentEnv(d.stored) {
			return j, errors.New("the journal keeps no values of `env`, and the plan is not on disk: give it to `orch phase run` again")
		}
		return j, nil
	}
	j.Plan.Agents = d.plan.Agents
	if len(j.Worker.Env) > 0 {
		i := slices.IndexFunc(d.plan.Workers, func(w plan.Worker) bool { return w.ID == j.Worker.ID })
		j.Worker.Env = d.plan.Workers[i].Env
	}
	return j, nil
}

func hasAgentEnv(p *plan.Plan) bool {
	for _, agent := range p.Agents {
		if len(agent.Env) > 0 {
			return true
		}
	}
	return false
}

// execute runs on the job's own goroutine.
func (d *driver) execute(ctx context.Context, j job.Job, logPath string) (job.Result, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return job.Result{}, err
	}
	var pace reportPace
	result, err := d.executor.Execute(ctx, j, job.Output{
		Log: log,
		Report: func(r job.Report) {
			if pace.admits() {
				d.outcomes <- outcome{fact: schedule.Reported{Job: j.ID, Report: r}}
			}
		},
		Committed: func(r job.Result) { d.outcomes <- outcome{fact: schedule.Committed{Job: j.ID, Result: r}} },
	})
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
