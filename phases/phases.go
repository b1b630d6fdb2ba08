// Package phases takes a plan through explore, build, validate and synthesize,
// and lands the result.
//
// A run keeps a journal, so calling [Run] again with the same plan does only
// what is left, also after a crash. [Open] reads a run and sends it requests.
package phases

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// Options say what to run, and how far.
type Options struct {
	// Dir is any directory of the repository; "" is the current one.
	Dir string
	// File is the plan: "" is orch.yaml at the repository's root, "-" is Stdin.
	File  string
	Stdin io.Reader
	// Source is a plan given as text. File is then only its name in errors.
	Source []byte
	// Key names the run to continue. The default is the plan's path or, if it
	// has none, its content.
	Key string
	// NewRunID is the id of the run if it is a new one, for a plan that holds it.
	// By default one is made up.
	NewRunID string
	// Growing says that the caller will add tasks and run again, so a pause is no
	// news for the plan's notify command.
	Growing bool
	// DropAdded takes out of the run the tasks that [AddTasks] added and the plan does not list.
	DropAdded bool
	// Command is what a person types to continue the run, where that is not
	// `orch phase run`. Reports and advice quote it.
	Command string
	// Task is a name for a run of one task and its follow-ups. Commands take it
	// for the run's id, and show the run in short.
	Task string
	// Notes are added to the run's, for the person to read in its summary.
	Notes []string

	// Through is the last phase to run; "" runs all four and lands.
	Through archetypes.Phase
	// NoLand stops short of landing.
	NoLand bool
	// KeepFailed gives no worker that has failed another try.
	KeepFailed bool
	// Fresh starts a new run instead of continuing one.
	Fresh bool

	// These override the plan's target, concurrency limits, agent and platform_adapter.
	Target        string
	Jobs          int
	Executor      string
	WorkerAdapter string

	// SettingsFrom is the id of the commit whose agent settings, such as CLAUDE.md, reviewers
	// get. It is for a target that is itself in review; the default is the target's commit.
	SettingsFrom string
	// RoundOf is the number of the pull request to which the caller pushes what lands, if any.
	RoundOf int

	// OnEvent is called with each event once it is durable. The run waits for it.
	OnEvent func(Event)
}

// Result is how a run stands when it returns. A run that a gate has blocked, or
// that waits for a person, is a Result and not an error.
type Result struct {
	RunID string
	// Status is that of `orch status`: landed, blocked, waiting and so on.
	Status string
	// Degraded says that some workers did not pass, and the run went on without them.
	Degraded bool
	// UpToDate says that everything had landed before, and nothing was done.
	UpToDate bool
}

func resultOf(run *store.Run, upToDate bool) Result {
	return Result{RunID: run.ID, Status: string(run.Status), Degraded: run.Barrier() == schedule.BarrierDegraded, UpToDate: upToDate}
}

// Run starts or continues the run of a plan. When ctx ends, it stops its
// workers, saves their files and returns with the status "interrupted".
func Run(ctx context.Context, opts Options) (_ Result, err error) {
	if opts.Through != "" && !slices.Contains(archetypes.Phases(), opts.Through) {
		return Result{}, fmt.Errorf("no phase is called %q: the phases are %v", opts.Through, archetypes.Phases())
	}
	repo, err := git.Open(ctx, opts.Dir)
	if err != nil {
		return Result{}, err
	}
	defer blameDisk(repo, &err)
	loaded, continued, err := loadRun(ctx, repo, opts)
	if err != nil {
		return Result{}, err
	}
	l := &launch{repo: repo, plan: loaded.Plan, hasEnv: true, continued: continued, asked: schedule.Asked{
		Invoked: schedule.Invocation{
			Command: opts.Command, Task: opts.Task, RoundOf: opts.RoundOf, Through: opts.Through, NoLand: opts.NoLand,
			Target: opts.Target, Jobs: opts.Jobs, Executor: opts.Executor, WorkerAdapter: opts.WorkerAdapter, SettingsFrom: opts.SettingsFrom,
		},
		Retry: !opts.KeepFailed, Growing: opts.Growing, DropAdded: opts.DropAdded, Notes: slices.Concat(opts.Notes, loaded.Warnings),
		// Once a run has gone to a pull request, only `orch land` moves the target after all.
		Propose: continued != nil && len(continued.Pushed) > 0,
	}}
	if err := l.preflight(ctx); err != nil {
		return Result{}, err
	}
	if l.asked.Invoked.Config, err = l.configID(ctx); err != nil {
		return Result{}, err
	}
	run, err := l.holdByKey(ctx, runKey(repo, loaded, opts.Key, l.plan.Target), loaded.Path, opts)
	if err != nil {
		return Result{}, err
	}
	return l.drive(ctx, run)
}

// LandOptions say which run to finish.
type LandOptions struct {
	// Dir is any directory of the repository; "" is the current one.
	Dir   string
	RunID string
	// PullRequest proposes the result instead of moving the target, as `land: pr` does.
	PullRequest bool
	// As overrides the plan's pull_request. Any field that is set implies PullRequest.
	As      PullRequest
	OnEvent func(Event)
}

// Land finishes a run that stopped short, and lands it. Unlike [Run], it gives
// no failed worker another try, and it waits rather than land code that was
// written after the run last stopped and showed its work.
func Land(ctx context.Context, opts LandOptions) (_ Result, err error) {
	repo, err := git.Open(ctx, opts.Dir)
	if err != nil {
		return Result{}, err
	}
	defer blameDisk(repo, &err)
	run, err := store.Of(repo).Open(opts.RunID)
	if err != nil {
		return Result{}, err
	}
	if err := run.Observe(ctx, repo); err != nil {
		return Result{}, err
	}
	switch run.Status {
	case schedule.StatusLanded, schedule.StatusAborted, schedule.StatusUndone:
		return resultOf(run, run.Status == schedule.StatusLanded), nil
	default:
	}
	l := &launch{repo: repo, plan: run.Plan, continued: run, asked: schedule.Asked{Resume: true, AsShown: true, Invoked: run.Invoked}}
	l.asked.Propose, l.asked.ProposeAs = opts.PullRequest || opts.As != PullRequest{}, opts.As
	l.asked.Invoked.Through, l.asked.Invoked.NoLand = "", false
	return l.resume(ctx, opts.OnEvent)
}

// DryRun writes the order of the work and every command that [Run] could run.
// It creates nothing.
func DryRun(ctx context.Context, w io.Writer, opts Options) error {
	repo, err := git.Open(ctx, opts.Dir)
	if err != nil {
		return err
	}
	loaded, _, err := loadRun(ctx, repo, opts)
	if err != nil {
		return err
	}
	return plan.Describe(w, loaded, true)
}

func blameDisk(repo *git.Repo, err *error) {
	*err = proc.BlameDisk(*err, repo.CommonDir, repo.Dir(), os.TempDir())
}
