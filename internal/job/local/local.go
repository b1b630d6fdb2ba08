// Package local runs jobs on this machine, each in a worktree from the pool.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/orch/orch/internal/confine"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
	"github.com/orch/orch/worktree"
)

// Local is the [job.Executor] of this machine.
type Local struct {
	repo   *git.Repo
	merger *merge.Repo
	pool   *worktree.Pool
	runner *agent.Runner
	config git.Config
	guard  *confine.RefGuard

	mu    sync.Mutex
	notes []string // from recovering worktrees; the next result carries them
}

// OpenPool opens the pool of worktrees that p asks for.
func OpenPool(ctx context.Context, repo *git.Repo, p *plan.Plan) (*worktree.Pool, error) {
	return openPool(ctx, repo, p, func(note string) { fmt.Fprintln(os.Stderr, "orch:", text.Block(note)) })
}

func openPool(ctx context.Context, repo *git.Repo, p *plan.Plan, tell func(note string)) (*worktree.Pool, error) {
	return worktree.Open(ctx, worktree.Options{
		Repo: repo.Dir(), Root: p.Worktrees.Root, MaxIdle: p.Budgets.MaxBuilders + p.Budgets.MaxChecks,
		Copy: p.Worktrees.Copy, Keep: p.Worktrees.Keep, Sparse: p.Worktrees.Sparse,
		OnAbandoned: func(ctx context.Context, tree worktree.Abandoned) {
			for _, note := range tearDownAbandoned(ctx, repo, tree) {
				tell(note)
			}
		},
	})
}

// Open prepares to run jobs under p's settings. It first ends whatever a killed
// orch left running, and saves its files.
func Open(ctx context.Context, repo *git.Repo, merger *merge.Repo, p *plan.Plan) (*Local, error) {
	var probe sync.WaitGroup
	defer probe.Wait()
	probe.Go(func() { _, _ = agent.Sandbox(p) }) // meanwhile, so that no job waits for it
	config, err := repo.Config(ctx)
	if err != nil {
		return nil, err
	}
	l := &Local{repo: repo, merger: merger, config: config}
	pool, err := openPool(ctx, repo, p, l.addNote)
	if err != nil {
		return nil, err
	}
	if err := pool.Recover(ctx); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	runner, err := agent.NewRunner(ctx, repo, config)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	l.pool, l.runner, l.guard = pool, runner, runner.Guard()
	return l, nil
}

func (l *Local) addNote(note string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notes = append(l.notes, note)
}

func (l *Local) takeNotes() (notes []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	notes, l.notes = l.notes, nil
	return notes
}

// Close frees what Open took. No job may be running.
func (l *Local) Close() error { return errors.Join(l.runner.Close(), l.pool.Close()) }

// Execute implements [job.Executor].
func (l *Local) Execute(ctx context.Context, j job.Job, out job.Output) (job.Result, error) {
	result, err := l.executeUnlessChecked(ctx, j, out)
	if err == nil && j.Kind == job.Validate && result.Outcome == job.Passed && j.Target != j.Start {
		return l.validateByTarget(ctx, j, out, result)
	}
	return result, err
}

func (l *Local) execute(ctx context.Context, j job.Job, out job.Output) (job.Result, error) {
	e := &execution{Local: l, job: j, out: out, env: environment(l.repo, j)}
	e.job.Secrets = gate.SecretsOf(j)
	e.masker = secret.NewMasker(e.job.Secrets)
	log := e.masker.Writer(io.MultiWriter(out.Log, &e.denials))
	e.out.Log = log

	err := e.blameDisk(e.run(ctx))
	if passed := err == nil && e.result.Outcome == job.Passed; !passed && ctx.Err() != nil {
		// Whatever went wrong may be the interruption's doing. A failure to save, below, is not.
		e.result.Outcome, e.result.Reason, e.result.Detail, err = job.Interrupted, "", "", nil
	}
	err = errors.Join(err, e.leave(ctx), log.Close())
	e.noteDenials()
	e.result.Notes = append(e.result.Notes, l.takeNotes()...)
	e.result.Detail = e.masker.String(e.result.Detail)
	return e.result, err
}

// execution is one job under way. Its steps add to result.
type execution struct {
	*Local
	job    job.Job
	out    job.Output
	env    []string
	masker *secret.Masker
	result job.Result

	tree         *worktree.Worktree
	dir          string // of tree
	releasePorts func()
	box          confine.Box
	denials      confine.Denials
	outerEnv     []string // env as it is without tree
	redirects    []string // the pairs of env that lead to tree's code
	ignored      []string // files that the worker wrote and its commit lacks
	restored     []string // tracked files whose edits by setup were undone
	// given is the tree or commit whose files the job started with.
	given string
}

type step func(context.Context) error

func (e *execution) run(ctx context.Context) error {
	e.result.Outcome = job.Passed
	var steps []step
	switch kind := e.job.Kind; {
	case kind == job.Work && e.job.Worker.Archetype.Writes():
		steps = []step{e.enterToWrite, e.write, e.passGates, e.announce, e.enterToVerify, e.verify}
	case kind == job.Work:
		steps = []step{e.enterToRead, e.read, e.passGates, e.verify}
	case kind == job.Check:
		steps = []step{e.adopt, e.passGates, e.enterToVerify, e.verify}
	case kind == job.Validate:
		steps = []step{e.enterToRead, e.validate}
	case kind == job.Verify:
		steps = []step{e.enterToRead, e.verifyMerged}
	case kind == job.Review, kind == job.Consult:
		steps = []step{e.movePriorReview, e.enterToRead, e.read}
	case kind == job.Resolve:
		steps = []step{e.enterToWrite, e.write, e.passGates}
	default:
		return fmt.Errorf("cannot run a job of kind %q: upgrade orch", kind)
	}
	return e.do(ctx, steps...)
}

// do takes the steps in order, for as long as the outcome is Passed.
func (e *execution) do(ctx context.Context, steps ...step) (err error) {
	for _, step := range steps {
		if err == nil && e.result.Outcome == job.Passed {
			err = step(ctx)
		}
	}
	return err
}

// blameDisk keeps a full disk from being held against the worker, which would
// cost it an attempt, and could land the others without it.
func (e *execution) blameDisk(err error) error {
	dirs := []string{e.pool.Root(), e.repo.CommonDir, os.TempDir()}
	if err == nil && e.result.Outcome == job.Failed && proc.FullDisk(dirs...) != "" {
		err = errors.New(e.masker.String(text.FirstLine(e.result.Detail)))
	}
	return proc.BlameDisk(err, dirs...)
}

func (e *execution) fail(reason job.Reason, format string, args ...any) {
	e.result.Outcome, e.result.Reason, e.result.Detail = job.Failed, reason, fmt.Sprintf(format, args...)
}

func (e *execution) note(format string, args ...any) {
	e.result.Notes = append(e.result.Notes, e.masker.String(fmt.Sprintf(format, args...)))
}

func portsDir() string { return filepath.Join(os.TempDir(), fmt.Sprintf("orch-ports-%d", os.Getuid())) }
