package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/orch/orch/internal/confine"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/worktree"
)

// tearDown runs each teardown command, whether or not the others fail.
func (e *execution) tearDown(ctx context.Context) (err error) {
	for _, command := range e.job.Plan.Worktrees.Teardown {
		check, runErr := e.runCommand(ctx, command)
		if runErr == nil && check.ExitCode != 0 {
			e.note("teardown %s", describeFailure(check))
		}
		err = errors.Join(err, runErr)
	}
	return err
}

// pendingTeardown is what another process needs to tear a job's worktree down,
// should this one be killed. The plan may have changed by then.
type pendingTeardown struct {
	Job  job.Job
	Port int
}

func (e *execution) reminder(port int) ([]byte, error) {
	j := e.job
	if len(j.Plan.Worktrees.Teardown) == 0 {
		return nil, nil
	}
	return json.Marshal(pendingTeardown{Port: port, Job: job.Job{
		ID: j.ID, Run: j.Run, Attempt: j.Attempt,
		Worker: plan.Worker{ID: j.Worker.ID, Env: j.Worker.Env, Timeout: j.Worker.Timeout},
		Plan:   plan.Plan{Budgets: j.Plan.Budgets, Worktrees: j.Plan.Worktrees, Sandbox: j.Plan.Sandbox, Writable: j.Plan.Writable},
	}})
}

// tearDownAlone is tearDown outside a run, which would have prepared the confinement.
func (e *execution) tearDownAlone(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "orch-teardown")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if e.config, err = e.repo.Config(ctx); err != nil {
		return err
	}
	if e.guard, err = confine.NewRefGuard(ctx, e.repo, e.config, scratch); err != nil {
		return err
	}
	if err := e.confine(); err != nil {
		return err
	}
	return e.tearDown(ctx)
}

// tearDownAbandoned runs the teardown that a killed orch did not, and returns a note for each failure.
func tearDownAbandoned(ctx context.Context, repo *git.Repo, tree worktree.Abandoned) (notes []string) {
	var pending pendingTeardown
	err := json.Unmarshal(tree.Reminder, &pending)
	e := &execution{Local: &Local{repo: repo}, job: pending.Job, out: job.Discard, dir: tree.Dir}
	if err == nil {
		e.env = slices.Concat(environment(repo, pending.Job), tree.Env, placeVariables(tree.Dir, pending.Port))
		e.masker = secret.NewMasker(gate.SecretsOf(pending.Job))
		err = e.tearDownAlone(context.WithoutCancel(ctx))
	}
	if err != nil {
		e.result.Notes = append(e.result.Notes, "teardown did not run: "+err.Error())
	}
	for _, note := range e.result.Notes {
		notes = append(notes, fmt.Sprintf("for job %s of the killed run %s, %s", pending.Job.ID, pending.Job.Run, note))
	}
	return notes
}
