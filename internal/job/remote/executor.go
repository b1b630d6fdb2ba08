package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/merge"
)

// Options say whose jobs an [Executor] sends, and where.
type Options struct {
	Remote plan.Remote
	Run    string
	// Dir is the run's directory.
	Dir string
	// Warn is told of trouble that ends no job, from within a call of Execute.
	Warn func(string)
}

// Executor is the [job.Executor] that has other machines do the work.
//
// Executing a job that an earlier process sent takes it up where it is, so a
// coordinator that was killed loses nothing.
type Executor struct {
	opts      Options
	auditor   gate.Auditor
	repo      *git.Repo
	objects   *git.Objects
	gitRemote *gitRemote
	session   func() (session, error)

	connecting sync.Once
	relay      *relay
	relayErr   error
}

// Open prepares to send jobs. It reaches nothing yet.
func Open(repo *git.Repo, merger *merge.Repo, opts Options) *Executor {
	return &Executor{
		opts: opts, repo: repo, objects: repo.Objects(), gitRemote: newGitRemote(repo, opts.Remote.Git),
		auditor: gate.Auditor{Repo: repo, Merger: merger},
		session: sync.OnceValues(func() (session, error) { return openSession(opts) }),
	}
}

// Connect proves that the git remote, the server and a machine all answer.
func (e *Executor) Connect(ctx context.Context) error { return e.connect(ctx, true) }

func (e *Executor) connect(ctx context.Context, needMachine bool) error {
	e.connecting.Do(func() {
		r := e.opts.Remote
		if needMachine {
			if err := e.gitRemote.ping(ctx); err != nil {
				e.relayErr = fmt.Errorf("cannot reach %s, the git remote that remote.git names: %w", withoutCredentials(r.Git), err)
				return
			}
		}
		e.relay, e.relayErr = startRelay(ctx, Hello{
			Protocol: Protocol, Address: r.Address, Namespace: r.Namespace, TaskQueue: r.TaskQueue, NeedMachine: needMachine,
		})
	})
	return e.relayErr
}

// Close frees what the executor holds. No job may be running. See also [Sweep].
func (e *Executor) Close() error {
	if e.relay != nil {
		e.relay.close()
	}
	return e.objects.Close()
}

// Execute implements [job.Executor].
func (e *Executor) Execute(ctx context.Context, j job.Job, out job.Output) (job.Result, error) {
	// Stopping the job and collecting its files must outlast an interruption.
	lasting := context.WithoutCancel(ctx)
	if err := e.connect(lasting, ctx.Err() == nil); err != nil {
		return job.Result{}, err
	}
	s, err := e.session()
	if err != nil {
		return job.Result{}, err
	}
	c := &remoteJob{Executor: e, job: j, out: out, ticket: s.ticket(j.ID), localRefs: s.localRefs() + string(j.ID) + "/", receipts: map[string]receipt{}}
	if j.Kind == job.Check { // its order would carry the work to the git remote
		leaks, err := gate.Leaks(lasting, e.repo, j, j.Subject)
		if err != nil {
			return job.Result{}, err
		}
		if len(leaks) > 0 { // the audit words the refusal
			return c.accept(lasting, receipt{Result: &job.Result{Outcome: job.Failed, Reason: job.ReasonScope, Executor: "branch"}})
		}
	}
	if err := c.pushOrder(ctx); err != nil && ctx.Err() == nil {
		return job.Result{}, err
	}
	events, stopListening := e.relay.listen(c.ticket.Name())
	defer stopListening()
	stop := Request{Ticket: c.ticket, Stop: true}
	if ctx.Err() == nil {
		send(e.relay, Request{Ticket: c.ticket})
	}
	var passing sync.WaitGroup
	defer passing.Wait()
	running, ended := context.WithCancel(ctx)
	defer ended()
	passing.Go(func() { c.passOn(running) })

	for interrupted := ctx.Done(); ; {
		select {
		case event := <-events:
			if event.Done {
				return c.conclude(lasting, event)
			}
			if err := c.takeProgress(lasting, event.Progress); err != nil {
				send(e.relay, stop)
				return job.Result{}, err
			}
		case trouble := <-e.relay.troubles:
			e.opts.Warn(trouble)
		case <-interrupted:
			interrupted = nil
			send(e.relay, stop)
		case <-e.relay.ended:
			return job.Result{}, e.relay.err
		}
	}
}

// orderFor leaves out of j what is this machine's alone.
func orderFor(j job.Job) order {
	j.Fingerprints = gate.Fingerprints(j)
	j.Plan.Remote, j.Plan.Notify, j.Plan.Worktrees.Root = plan.Remote{}, "", ""
	j.Plan.Agents = maps.Clone(j.Plan.Agents)
	for name, defined := range j.Plan.Agents {
		defined.Env, _ = withoutSecrets(defined.Env)
		j.Plan.Agents[name] = defined
	}
	o := order{Job: j}
	o.Job.Worker.Env, o.Withheld = withoutSecrets(j.Worker.Env)
	return o
}

func withoutSecrets(env map[string]string) (rest map[string]string, names []string) {
	rest = maps.Clone(env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if secret.LooksSecret(name) {
			delete(rest, name)
			names = append(names, name)
		}
	}
	return rest, names
}
