// Package agent has a job done by whoever the plan names: a shell command, or
// an agent. It briefs the worker, confines it, holds it to its budget and reads
// what it says. Committing the work and judging it are the caller's.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/orch/orch/internal/confine"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/brief"
	"github.com/orch/orch/internal/job/agent/program"
	"github.com/orch/orch/internal/job/agent/settings"
	"github.com/orch/orch/internal/proc"
)

// Task is a job with the place to do it in.
type Task struct {
	Job job.Job
	Dir string   // the worktree
	Env []string // complete: nothing is inherited
	// Box is what the worker's processes start in.
	Box confine.Box
	// Log takes the worker's output, from several goroutines.
	Log io.Writer
	// Report is told of each typed report as it arrives.
	Report func(job.Report)
	// Inbox, Delivered and Conversing are those of [job.Output].
	Inbox      <-chan job.Message
	Delivered  func(job.MessageID)
	Conversing func(job.Conversation)
}

// Runner performs the tasks of one run. It is safe for concurrent use.
type Runner struct {
	repo    *git.Repo
	scratch string
	lock    *proc.Lock
	guard   *confine.RefGuard

	spending spending

	mu     sync.Mutex
	health map[string]error // why an agent is no choice for "auto"; nil if it is one
}

// NewRunner prepares to run workers in worktrees of repo.
func NewRunner(ctx context.Context, repo *git.Repo, config git.Config) (*Runner, error) {
	r := &Runner{repo: repo, health: map[string]error{}}
	if err := r.makeScratch(); err != nil {
		return nil, fmt.Errorf("make a directory for briefs: %w", err)
	}
	var err error
	if r.guard, err = confine.NewRefGuard(ctx, repo, config, r.scratch); err != nil {
		return nil, errors.Join(fmt.Errorf("guard the shared refs: %w", err), r.Close())
	}
	return r, nil
}

// makeScratch uses the git directory, since hooks cannot run from a /tmp that
// is mounted noexec. It also removes what crashed runs left there.
func (r *Runner) makeScratch() (err error) {
	parent := filepath.Join(r.repo.CommonDir, "orch", "scratch")
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		// A young one may be about to be locked.
		if info, _ := entry.Info(); info == nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if lock, err := proc.TryLock(filepath.Join(parent, entry.Name(), "lock")); err == nil {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
			lock.Unlock()
		}
	}
	if r.scratch, err = os.MkdirTemp(parent, ""); err != nil {
		return err
	}
	r.lock, err = proc.TryLock(filepath.Join(r.scratch, "lock"))
	return err
}

// Guard is the guard that workers run under. It lasts until Close.
func (r *Runner) Guard() *confine.RefGuard { return r.guard }

// Close removes the runner's files.
func (r *Runner) Close() error {
	defer r.lock.Unlock()
	return os.RemoveAll(r.scratch)
}

// Perform has the task's job done, and returns what the worker made of it.
//
// An agent that gave no signal has Passed, with the signal NO_SIGNAL, and the
// caller decides from the diff. An error, such as a refused sign-in, means that
// no other attempt would fare better; it says how to put that right.
func (r *Runner) Perform(ctx context.Context, t Task) (job.Result, error) {
	result, err := r.perform(ctx, t)
	if err != nil && ctx.Err() != nil {
		result.Outcome, err = job.Interrupted, nil
	}
	return result, err
}

func (r *Runner) perform(ctx context.Context, t Task) (_ job.Result, err error) {
	// The work must not configure an agent that is to judge it, which is any that
	// does not write. A command sees the exact tree.
	swap := &settings.Swap{}
	if script, _ := performer(t.Job); script == "" && access(t.Job) != program.Write {
		target := cmp.Or(t.Job.Worker.SettingsFrom, t.Job.SettingsFrom, t.Job.Target)
		if swap, err = settings.Use(ctx, settings.Options{Dir: t.Dir, Work: t.Job.Start, Target: target, Checkout: r.repo.Top}); err != nil {
			return job.Result{}, fmt.Errorf("take the agent's settings from %s: %w", target, err)
		}
	}
	inv, err := r.newInvocation(ctx, t, brief.Withheld{Target: swap.Target, Paths: swap.Paths})
	if err != nil {
		return job.Result{}, err
	}
	defer os.RemoveAll(inv.scratch)
	err = inv.run(ctx)
	// What follows, such as a verification, must see the exact tree.
	undoErr := swap.Undo(context.WithoutCancel(ctx))
	if undoErr != nil && inv.result.Outcome == job.Passed {
		inv.end(job.Failed, job.ReasonScope, "it may only read, but left its worktree so that orch cannot bring back the work's agent settings: "+undoErr.Error())
	}
	return inv.result, err
}

// withOrchOnPath lets a worker call `orch signal`, however orch was started.
func withOrchOnPath(env []string) []string {
	self, _ := os.Executable()
	path := proc.Getenv(env, "PATH")
	if path == "" || filepath.Base(self) != "orch" || slices.Contains(filepath.SplitList(path), filepath.Dir(self)) {
		return env
	}
	if _, err := exec.LookPath("orch"); err == nil {
		return env
	}
	return append(env, "PATH="+path+string(filepath.ListSeparator)+filepath.Dir(self))
}
