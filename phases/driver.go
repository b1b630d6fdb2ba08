package phases

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/attempt"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/remote"
	"github.com/orch/orch/internal/report"
	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/merge"
)

// driver carries out what the scheduler decides. One goroutine owns it and
// writes the journal; the goroutines that do work only send it outcomes.
type driver struct {
	repo        *git.Repo
	goal        schedule.Goal
	newID       string
	growing     bool
	retry       bool
	invoked     schedule.Invocation
	pullRequest bool
	onEvent     func(Event)
	// continued reads the run that is about to be held; nil if it will be a new one.
	continued func() *runs.Run

	// stored is the plan as the journal holds it. plan also has the values of
	// env, and is nil if its file is gone.
	plan, stored *plan.Plan
	warnings     []string

	// What preflight found.
	config  git.Config
	tip     schedule.Snapshot
	adopted map[string]string // each adopted branch's tip, by worker

	run      *runs.Holder
	resumed  bool
	merger   *merge.Repo
	executor job.Executor
	settings *settings

	outcomes chan outcome
	working  sync.WaitGroup
	cancels  map[job.ID]context.CancelFunc
	merging  map[schedule.MergeBranch]bool

	facts       int      // how many this process has recorded
	unstarted   []job.ID // decided, but not yet durable
	unsent      []Event
	reportStale bool
	needsPerson bool
	// broke is the first failure of the machinery.
	broke error
	// confused is set if the state refused a fact, after which nothing it says holds.
	confused bool
}

// outcome is what a goroutine has found out.
type outcome struct {
	fact  schedule.Fact // may be nil
	merge schedule.MergeBranch
	err   error
}

func newDriver(repo *git.Repo, live, stored *plan.Plan, onEvent func(Event)) *driver {
	return &driver{
		repo: repo, plan: live, stored: stored, onEvent: onEvent,
		goal:     schedule.Goal{Through: archetypes.Synthesize, Land: true},
		adopted:  map[string]string{},
		outcomes: make(chan outcome, 64),
		cancels:  map[job.ID]context.CancelFunc{},
		merging:  map[schedule.MergeBranch]bool{},
	}
}

// drive takes the held run as far as it goes, and lets go of it.
func (d *driver) drive(ctx context.Context) (Result, error) {
	upToDate, err := d.work(ctx)
	err = cmp.Or(err, remote.Tidy(context.WithoutCancel(ctx), d.repo, d.run))
	d.sync()
	// The first failure is the cause; those that follow are its effects.
	err = cmp.Or(err, d.broke, report.Write(d.run.Run))
	if !upToDate && (!d.growing || d.run.Status != schedule.StatusPaused) {
		if failure := d.notification(ctx)(); failure != "" {
			d.record(schedule.Noted{Text: failure})
		}
	}
	return resultOf(d.run.Run, upToDate), cmp.Or(err, d.run.Close())
}

func (d *driver) work(ctx context.Context) (upToDate bool, err error) {
	if err := d.run.RecordTarget(ctx, d.repo); err != nil {
		return false, err
	}
	if err := d.dropCaughtUpBranches(ctx); err != nil {
		return false, err
	}
	if d.upToDate() {
		own, err := d.ownBranches(ctx)
		d.noteLateFixes(own)
		return true, err
	}
	if err := report.Hide(d.run.Run); err != nil {
		return false, err
	}
	if d.merger, err = merge.Open(ctx, d.repo.Dir()); err != nil {
		return false, err
	}
	defer d.merger.Close()
	executor, err := attempt.Open(ctx, d.repo, d.merger, d.stored)
	if err != nil {
		return false, err
	}
	defer executor.Close()
	d.executor, d.settings = executor, watchSettings(d.repo, d.config)
	stopSending, err := d.sendJobsAway(ctx)
	defer stopSending()
	if err != nil {
		return false, err
	}

	if err := d.takeUp(ctx); err != nil {
		return false, err
	}
	err = d.loop(ctx)
	d.noteChangedSettings(ctx)
	return false, err
}

// loop runs until the scheduler stops the run. It sleeps unless something has happened.
func (d *driver) loop(ctx context.Context) error {
	// Saving work and ending cleanly must outlast an interruption.
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer d.awaitGoroutines(stop)
	inbox, err := runs.Watch(lasting, d.run.InboxDir())
	if err != nil {
		return err
	}
	interrupted := ctx.Done()
	var reportDue <-chan time.Time

	for d.advance(ctx, lasting) {
		if reportDue == nil && d.reportStale {
			reportDue = time.After(50 * time.Millisecond)
		}
		select {
		case o := <-d.outcomes:
			d.take(ctx, o)
			for range len(d.outcomes) { // these share one fsync
				d.take(ctx, <-d.outcomes)
			}
		case <-inbox:
			d.fail(d.run.ReadInbox())
		case <-interrupted:
			interrupted = nil
			d.record(schedule.Halted{Status: schedule.StatusInterrupted})
		case <-reportDue:
			reportDue, d.reportStale = nil, false
			d.fail(report.WriteTaskState(d.run.Run))
		}
	}
	return nil
}

// advance does all that can be done without waiting, and reports whether the
// run goes on.
func (d *driver) advance(ctx, lasting context.Context) bool {
	for d.run.Status == schedule.StatusRunning && !d.confused {
		step := d.run.Next(d.goal)
		if len(step.Decisions) > 0 {
			d.record(step.Decisions...)
			continue
		}
		known := d.facts
		d.sync()
		d.startJobs(lasting)
		for _, effect := range step.Effects {
			if d.facts == known {
				d.perform(ctx, lasting, effect)
			}
		}
		if d.facts != known {
			continue
		}
		if d.needsPerson && len(d.run.Running()) > 0 { // otherwise the run is about to end, and say so
			d.needsPerson = false
			d.notifyMeanwhile(lasting)
		}
		return true
	}
	return false
}

func (d *driver) perform(ctx, lasting context.Context, effect schedule.Effect) {
	switch effect := effect.(type) {
	case schedule.Cancel:
		if cancel := d.cancels[effect.Job]; cancel != nil {
			cancel()
		}
	case schedule.MergeBranch:
		d.startMerge(lasting, effect)
	case schedule.Publish:
		d.failUnlessInterrupted(ctx, d.publish(lasting, effect.Commit))
	case schedule.Land:
		d.failUnlessInterrupted(ctx, d.land(ctx, effect.Head))
	}
}

func (d *driver) take(ctx context.Context, o outcome) {
	delete(d.merging, o.merge)
	if finished, ok := o.fact.(schedule.JobFinished); ok {
		d.cancels[finished.Job]()
		delete(d.cancels, finished.Job)
		// Ctrl-C reaches git, and a worker that has yet to leave orch's process
		// group, before the job is told to stop. That is not the worker's failure.
		if result := &finished.Result; ctx.Err() != nil && result.Outcome == job.Failed {
			result.Outcome, result.Reason, result.Detail = job.Interrupted, "", ""
			o.fact = finished
		}
	}
	if o.fact != nil {
		d.record(o.fact)
	}
	d.failUnlessInterrupted(ctx, o.err)
}

// awaitGoroutines ends whatever is still under way; its outcome is not needed.
func (d *driver) awaitGoroutines(stop context.CancelFunc) {
	stop()
	go func() {
		d.working.Wait()
		close(d.outcomes)
	}()
	for range d.outcomes { //nolint:revive // draining
	}
}
