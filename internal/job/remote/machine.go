package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/merge"
)

// latestRef lets the next fetch skip what the last one brought.
const latestRef = refname.Transit + "latest"

// MachineOptions configure a [Machine].
type MachineOptions struct {
	// Dir is any directory of a clone.
	Dir string
	// Name stands for the machine in logs and errors.
	Name string
	// Git, if set, is the one git remote to use, whichever a ticket names.
	Git string
	// Slots is how many jobs it will be given at once.
	Slots int
	Log   *slog.Logger
}

// Machine runs the jobs of any coordinator in one clone. It is safe for
// concurrent use.
type Machine struct {
	opts    MachineOptions
	repo    *git.Repo
	merger  *merge.Repo
	objects *git.Objects
	// worktreeRoot comes from this machine's configuration, not from a job.
	worktreeRoot string

	mu         sync.Mutex
	gitRemotes map[string]*gitRemote
	executors  map[string]*sharedExecutor
	busy       map[string]chan struct{} // by ticket name; closed when the job ends
}

// sharedExecutor serves the jobs of one run, and keeps its worktrees warm.
type sharedExecutor struct {
	*local.Local
	users atomic.Int32
}

// OpenMachine prepares a clone for work. It first ends whatever a killed machine
// left running there, and saves its files.
func OpenMachine(ctx context.Context, opts MachineOptions) (*Machine, error) {
	repo, err := git.Open(ctx, opts.Dir)
	if err != nil {
		return nil, err
	}
	config, err := plan.LoadConfig(repo.Dir())
	if err != nil {
		return nil, err
	}
	m := &Machine{
		opts: opts, repo: repo, merger: merge.Of(repo), objects: repo.Objects(), worktreeRoot: config.Worktrees.Root,
		gitRemotes: map[string]*gitRemote{}, executors: map[string]*sharedExecutor{}, busy: map[string]chan struct{}{},
	}
	if err := cmp.Or(repo.CheckVersion(ctx), m.checkCommit(ctx)); err != nil {
		return nil, err
	}
	if opts.Git != "" {
		if err := newGitRemote(repo, opts.Git).ping(ctx); err != nil {
			return nil, fmt.Errorf("cannot reach the git remote %s: %w", withoutCredentials(opts.Git), err)
		}
	}
	if err := m.recover(ctx, config); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Machine) checkCommit(ctx context.Context) error {
	config, err := m.repo.Config(ctx)
	if err != nil {
		return err
	}
	empty, err := m.repo.MakeTree(ctx)
	if err != nil {
		return err
	}
	return m.repo.CheckCommit(ctx, empty, config)
}

func (m *Machine) recover(ctx context.Context, config *plan.Plan) error {
	config.Budgets.MaxBuilders = m.opts.Slots
	pool, err := local.OpenPool(ctx, m.repo, config)
	if err != nil {
		return err
	}
	if err := errors.Join(pool.Recover(ctx), pool.Close()); err != nil {
		return err
	}
	refs, err := m.repo.Refs(ctx, refname.Orch)
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if !strings.HasPrefix(ref, refname.Transit) {
			m.opts.Log.Warn("this clone holds work that may never have been delivered", "ref", ref)
		}
	}
	return err
}

// Close frees what the machine holds. No job may be running.
func (m *Machine) Close() error {
	return errors.Join(m.closeIdleExecutors(), m.objects.Close(), m.merger.Close())
}

func (m *Machine) closeIdleExecutors() (err error) {
	for key, e := range m.executors {
		if e.users.Load() == 0 {
			delete(m.executors, key)
			err = errors.Join(err, e.Close())
		}
	}
	return err
}

// execute runs j here.
func (m *Machine) execute(ctx context.Context, j job.Job, out job.Output) (job.Result, error) {
	j.Plan.Worktrees.Root = m.worktreeRoot
	e, err := m.executorFor(context.WithoutCancel(ctx), j)
	if err != nil {
		return job.Result{}, err
	}
	defer e.users.Add(-1)
	return e.Execute(ctx, j, out)
}

func (m *Machine) executorFor(ctx context.Context, j job.Job) (*sharedExecutor, error) {
	settings, err := json.Marshal(j.Plan.Worktrees)
	if err != nil {
		return nil, err
	}
	key := j.Run + string(settings)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.executors[key] == nil {
		if err := m.closeIdleExecutors(); err != nil {
			return nil, err
		}
		j.Plan.Budgets.MaxBuilders = m.opts.Slots
		here, err := local.Open(ctx, m.repo, m.merger, &j.Plan)
		if err != nil {
			return nil, err
		}
		m.executors[key] = &sharedExecutor{Local: here}
	}
	m.executors[key].users.Add(1)
	return m.executors[key], nil
}

// gitRemoteFor returns the git remote that a ticket means. A name that this clone
// does not know is taken for its origin.
func (m *Machine) gitRemoteFor(ctx context.Context, t Ticket) *gitRemote {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gitRemotes[t.Git] == nil {
		remote := cmp.Or(m.opts.Git, t.Git)
		_, unknown := m.repo.PushURL(context.WithoutCancel(ctx), remote)
		if m.opts.Git == "" && !strings.ContainsAny(remote, "/:") && unknown != nil {
			remote = "origin"
		}
		m.gitRemotes[t.Git] = newGitRemote(m.repo, remote)
	}
	return m.gitRemotes[t.Git]
}

// claim waits until no earlier delivery of a job is still running here.
func (m *Machine) claim(name string) (release func()) {
	done := make(chan struct{})
	m.mu.Lock()
	earlier := m.busy[name]
	m.busy[name] = done
	m.mu.Unlock()
	if earlier != nil {
		<-earlier
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		close(done)
		if m.busy[name] == done {
			delete(m.busy, name)
		}
	}
}

// Deliver has the ticket's job done, and returns the id of the receipt that
// holds its result. When ctx ends, that is an interrupted one. told has a
// value when the git remote has a new message for the job.
//
// A job may be delivered any number of times. If an earlier delivery got as far
// as finished work, that is the answer, and nothing is done again.
func (m *Machine) Deliver(ctx context.Context, t Ticket, tell func(Progress), told <-chan struct{}) (receipt string, err error) {
	if strings.Count(t.Name(), "/") != 1 || strings.ContainsAny(t.Name(), "*:") {
		return "", fmt.Errorf("%q does not name a job", t.Name())
	}
	defer m.claim(t.Name())()
	d := &delivery{Machine: m, gitRemote: m.gitRemoteFor(ctx, t), ticket: t, tell: tell, told: told, read: map[string]bool{}}
	if receipt, err = d.run(ctx); err != nil {
		m.opts.Log.Error("could not deliver", "job", t.Name(), "error", err)
		return "", fmt.Errorf("on %s: %w", m.opts.Name, err)
	}
	return receipt, nil
}

// updateRefs tidies up, which no job's result depends on.
func (m *Machine) updateRefs(ctx context.Context, updates ...git.RefUpdate) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.repo.UpdateRefs(ctx, "orch: deliver", updates...); err != nil {
		m.opts.Log.Warn("could not remove a job's refs from this clone", "error", err)
	}
}
