// Package effects performs a run's effects on real git, real processes and the
// forge. It decides nothing: it acts, and tells the run what it did or saw.
package effects

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/engine"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/merge"
)

// Options are what the effects of a run need beyond its state.
type Options struct {
	Repo   *git.Repo
	Config git.Config
	Run    *store.Holder
	// Plan has the values of secrets and, if HasEnv, of env. The journal has neither.
	Plan   *plan.Plan
	HasEnv bool
}

// world is the real [engine.World].
type world struct {
	Options
	asked schedule.Asked
	// ctx ends when the process is told to stop. lasting outlives that, so that
	// work is saved and a landing is finished.
	ctx, lasting context.Context
	interrupted  <-chan struct{}

	// Set by the Recover effect.
	merger   *merge.Repo
	executor job.Executor
	settings *settings
	closers  []func() error
	recalled bool

	queue queueing
	// comparingTook is how long the last look at unfinished work took. One look follows another.
	comparingTook time.Duration
	// recorded has the failures that the repository's record is up to date with.
	recorded []schedule.Failure

	outcomes  chan engine.Outcome
	working   sync.WaitGroup
	cancels   map[job.ID]context.CancelFunc
	mailboxes map[job.ID]mailbox

	inbox       <-chan struct{}
	inboxIsRead bool
	reported    time.Time // the state's UpdatedAt when task_state.md was last written
	reportDue   <-chan time.Time
}

// Drive takes the held run as far as it goes. When ctx ends, it saves the work
// of the jobs and stops the run.
func Drive(ctx context.Context, opts Options, asked schedule.Asked) error {
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	inbox, err := store.Watch(lasting, opts.Run.InboxDir())
	if err != nil {
		return err
	}
	w := &world{
		Options: opts, asked: asked, ctx: ctx, lasting: lasting, interrupted: ctx.Done(), inbox: inbox,
		outcomes: make(chan engine.Outcome, 64), cancels: map[job.ID]context.CancelFunc{}, mailboxes: map[job.ID]mailbox{},
		queue: queueing{stirred: make(chan struct{}, 1)},
	}
	err = engine.Run(opts.Run.State, opts.Run, w, asked)
	stop()
	return cmp.Or(err, w.close(context.WithoutCancel(ctx)))
}

// close ends whatever is still under way, frees what Recover took, and writes the reports.
func (w *world) close(ctx context.Context) error {
	go func() {
		w.working.Wait()
		close(w.outcomes)
	}()
	for range w.outcomes { //nolint:revive // draining
	}
	for _, closeOne := range w.closers {
		_ = closeOne() // the run has ended as it has; the next one cleans up
	}
	notes := w.changedSettings(ctx)
	if len(w.Run.Running()) == 0 && w.Run.Sync() == nil {
		notes = append(notes, sweep(ctx, w.Repo, w.Run.Dir)...)
	}
	return cmp.Or(w.Run.Record(notes...), w.Run.Sync(), w.recordFailures(ctx), report.Write(w.Run.Run))
}

// Perform implements [engine.World].
func (w *world) Perform(effect schedule.Effect) ([]schedule.Fact, error) {
	facts, err := w.perform(w.ctx, effect)
	if err != nil && w.ctx.Err() != nil && w.interrupted != nil { // Ctrl-C reaches git too
		w.interrupted = nil
		return []schedule.Fact{schedule.Interrupted{}}, nil
	}
	return facts, err
}

func (w *world) perform(ctx context.Context, effect schedule.Effect) ([]schedule.Fact, error) {
	switch e := effect.(type) {
	case schedule.CancelJob:
		w.cancels[e.Job]()
		return nil, nil
	case schedule.PassOn:
		return nil, w.passOn(e)
	case schedule.CompareTarget:
		return one(w.compareTarget(ctx))
	case schedule.Recover:
		return w.recover(ctx, e)
	case schedule.FindPruned:
		return one(w.findPruned(ctx))
	case schedule.Survey:
		return w.survey(ctx)
	case schedule.TraceBranch:
		return one(w.traceBranch(ctx, e))
	case schedule.KeepFix:
		return one(w.keepFix(ctx, e))
	case schedule.TraceTarget:
		return one(w.traceTarget(ctx, e.Tip))
	case schedule.Publish:
		return w.publish(w.lasting, e)
	case schedule.FindOutputs:
		return one(w.findOutputs(ctx, e.Commit))
	case schedule.CommitReport:
		return one(w.commitReport(ctx, e.On))
	case schedule.VisitQueue:
		return one(w.visitQueue(ctx, e))
	case schedule.SettleBatch:
		return one(w.settleBatch(w.lasting))
	case schedule.LeaveQueue:
		return one(w.leaveQueue(w.lasting), nil)
	case schedule.MoveTarget:
		return one(w.moveTarget(w.lasting, e))
	case schedule.InspectLanding:
		return one(w.inspectLanding(w.lasting))
	case schedule.PreparePush:
		return one(w.preparePush(ctx, e))
	case schedule.Propose:
		return one(w.propose(ctx, e.Commit))
	}
	return nil, fmt.Errorf("cannot perform %T", effect)
}

func one[F schedule.Fact](fact F, err error) ([]schedule.Fact, error) {
	if err != nil {
		return nil, err
	}
	return []schedule.Fact{fact}, nil
}

// task is the part of a background effect that runs on a goroutine of its own,
// and so may not read the run's state.
type task func() (schedule.Fact, error)

// Start implements [engine.World].
func (w *world) Start(effect schedule.Background) {
	var run task
	switch e := effect.(type) {
	case schedule.RunJob:
		run = w.runJob(e.Job)
	case schedule.MergeBranch:
		run = w.mergeBranch(e)
	case schedule.Timer:
		run = func() (schedule.Fact, error) {
			select {
			case <-time.After(schedule.Patience):
			case <-w.lasting.Done():
			}
			return schedule.TimeUp(e), nil
		}
	case schedule.CompareDrafts:
		run = w.compareDrafts(e)
	case schedule.Notify:
		run = w.notify(e)
	case schedule.AwaitQueue:
		run = w.awaitQueue
	}
	w.working.Go(func() {
		fact, err := run()
		if err != nil && w.ctx.Err() != nil { // Ctrl-C reaches git too
			w.tell(schedule.Interrupted{})
			err = nil
		}
		w.outcomes <- engine.Outcome{Fact: fact, Ended: effect, Err: err}
	})
}

// tell passes a fact to the run from any goroutine but the engine's.
func (w *world) tell(fact schedule.Fact) { w.outcomes <- engine.Outcome{Fact: fact} }

// Wait implements [engine.World]. It keeps task_state.md current meanwhile.
func (w *world) Wait() []engine.Outcome {
	if err := w.recordFailures(w.lasting); err != nil {
		return []engine.Outcome{{Err: err}}
	}
	if w.reportDue == nil && w.Run.UpdatedAt != w.reported {
		w.reportDue = time.After(50 * time.Millisecond)
	}
	select {
	case first := <-w.outcomes:
		outcomes := []engine.Outcome{first}
		for range len(w.outcomes) { // these share one fsync
			outcomes = append(outcomes, <-w.outcomes)
		}
		return outcomes
	case <-w.inbox:
		w.inboxIsRead = false
		w.queue.stir()
		return nil
	case <-w.interrupted:
		w.interrupted = nil
		return []engine.Outcome{{Fact: schedule.Interrupted{}}}
	case <-w.reportDue:
		w.reportDue, w.reported = nil, w.Run.UpdatedAt
		return []engine.Outcome{{Err: report.WriteTaskState(w.Run.Run)}}
	}
}

// Requests implements [engine.World].
func (w *world) Requests(take func(schedule.Request) error) error {
	if w.inboxIsRead {
		return nil
	}
	w.inboxIsRead = true
	return w.Run.ReadInbox(take)
}
