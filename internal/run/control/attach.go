package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/merge"
)

// AttachOptions say which worker a person takes over, and how.
type AttachOptions struct {
	Worker string
	// The rest is as in [local.Attachment].
	Shell bool
	Log   io.Writer
	Run   func(context.Context, local.Program) error
}

// Attach stops a worker, and gives a person its files and its agent's conversation. What they
// leave becomes a fix on its branch, and Attach returns that commit, or "" if they changed nothing.
//
// If Attach is killed, or fails once they have begun, the run keeps the worker for
// them, and another call goes on from their files.
func Attach(ctx context.Context, repo *git.Repo, run *store.Run, opts AttachOptions) (commit string, err error) {
	request := schedule.Attach{Worker: opts.Worker}
	if _, err := run.Grant(request); err != nil {
		return "", err
	}
	t := run.Task(opts.Worker)
	lock, err := proc.TryLock(filepath.Join(run.Dir, "attach-"+t.ID+".lock"))
	if errors.Is(err, proc.ErrLocked) {
		return "", fmt.Errorf("another terminal is attached to %s: leave that first", t.ID)
	} else if err != nil {
		return "", err
	}
	defer lock.Unlock()
	p, err := planWithEnv(ctx, repo, run)
	if err != nil {
		return "", err
	}

	begun := t.Attached()
	err = stop(ctx, repo, run, t)
	if err == nil {
		commit, err = handOver(ctx, repo, run, t, p, local.Attachment{Shell: opts.Shell, Log: opts.Log, Run: func(ctx context.Context, program local.Program) error {
			begun = true
			return opts.Run(ctx, program)
		}})
	}
	switch {
	case err != nil && begun:
		return "", fmt.Errorf("%w\nYour files are kept, and %s waits for you: `orch attach %[2]s` goes on from them", err, t.ID)
	case err != nil && !t.Attached():
		return "", err
	}
	return commit, errors.Join(err, Send(context.WithoutCancel(ctx), repo, run, schedule.Detach{Worker: t.ID}))
}

// stop returns once the run keeps t for a person, and its files are on its branch.
func stop(ctx context.Context, repo *git.Repo, run *store.Run, t *schedule.Task) error {
	for { // again if the process that was to stop it is killed
		if err := Send(ctx, repo, run, schedule.Attach{Worker: t.ID}); err != nil {
			return err
		}
		stopped := func() bool { return !t.Attached() || !t.Busy() }
		if err := run.Follow(ctx, nil, stopped); err != nil {
			return err
		}
		if stopped() {
			return nil
		}
	}
}

// handOver completes a, carries it out, and puts the person's commit on t's branch.
func handOver(ctx context.Context, repo *git.Repo, run *store.Run, t *schedule.Task, p *plan.Plan, a local.Attachment) (commit string, err error) {
	merger := merge.Of(repo)
	defer merger.Close()
	here, err := local.Open(ctx, repo, merger, p) // which saves the files of a call that was killed
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, here.Close()) }()

	branch := run.Branch(t)
	if err := checkNotCheckedOut(ctx, repo, branch); err != nil {
		return "", err
	}
	if err := offer(ctx, repo, run, t); err != nil {
		return "", err
	}
	if a.Job, err = run.RevealedAttachment(t); err != nil {
		return "", err
	}
	a.Job.Plan.Agents, a.Job.Worker.Env = p.Agents, nil
	if i := slices.IndexFunc(p.Workers, func(w plan.Worker) bool { return w.ID == t.ID }); i >= 0 {
		a.Job.Worker.Env = p.Workers[i].Env
	}
	if p.Remote.Git != "" { // the conversation is on another machine
		a.Job.Resume = job.Conversation{Agent: a.Job.Resume.Agent}
	}
	a.SaveRef = refname.Attached(run.ID, t.ID, t.Attachments())
	if commit, err = here.Attach(ctx, a); err != nil {
		return "", err
	} else if commit == "" {
		return "", nil
	}
	return commit, putOnBranch(context.WithoutCancel(ctx), repo, run, t, commit)
}

func putOnBranch(ctx context.Context, repo *git.Repo, run *store.Run, t *schedule.Task, commit string) error {
	if err := run.Refresh(nil); err != nil {
		return err
	}
	if !t.Attached() { // the branch may be a job's again
		return fmt.Errorf("%s was given up meanwhile; what you left is commit %.12s", t.ID, commit)
	}
	if err := checkNotCheckedOut(ctx, repo, run.Branch(t)); err != nil {
		return err
	}
	moves, err := repo.BranchMove(ctx, run.Branch(t), commit)
	if len(moves) == 0 {
		return err
	}
	return repo.UpdateRefs(ctx, "orch: attach", moves...)
}

func checkNotCheckedOut(ctx context.Context, repo *git.Repo, branch string) error {
	dir, err := repo.CheckedOutIn(ctx, refname.Branch(branch))
	if dir != "" {
		return fmt.Errorf("%s is checked out in %s: go on there, or commit what is there and run `git switch --detach`", branch, dir)
	}
	return err
}

// planWithEnv returns the run's plan with the agents and workers that are on disk, since
// the journal keeps no values of env.
func planWithEnv(ctx context.Context, repo *git.Repo, run *store.Run) (*plan.Plan, error) {
	p, err := run.RevealedPlan()
	if err != nil {
		return nil, err
	}
	onDisk, err := loadPlanOrConfig(ctx, repo, run)
	if err != nil {
		return nil, err
	}
	withEnv := *p
	withEnv.Agents, withEnv.Workers = onDisk.Agents, onDisk.Workers
	return &withEnv, nil
}

func loadPlanOrConfig(ctx context.Context, repo *git.Repo, run *store.Run) (*plan.Plan, error) {
	if _, err := os.Stat(run.PlanPath); errors.Is(err, fs.ErrNotExist) {
		return plan.LoadConfig(run.Root)
	}
	opts := plan.In(ctx, repo)
	opts.File, opts.Executor = run.PlanPath, run.Invoked.Executor
	loaded, err := plan.Load(opts)
	if err != nil {
		return nil, err
	}
	return loaded.Plan, nil
}
