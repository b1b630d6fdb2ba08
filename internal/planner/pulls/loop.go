package pulls

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/text"
)

// world is what following acts on. But for post, all of it is safe to repeat.
type world interface {
	// look reads the pull request. commit, if set, is the one that [view.HasResult] is about.
	look(ctx context.Context, commit string) (view, error)
	save(r record) error
	// prepare gives a round's items their logs and their workers, and puts its branch at its start.
	prepare(ctx context.Context, r round) (round, error)
	// work may spend budgetUSD, or anything if that is 0.
	work(ctx context.Context, r round, budgetUSD float64) (result, error)
	push(ctx context.Context, r round) error
	// cleanUp removes what prepare made, notes that the round's work is pushed if it is, and returns what the round has cost.
	cleanUp(ctx context.Context, r round, pushed bool) (costUSD float64, err error)
	post(ctx context.Context, r reply) error
	// recordEnd has the run that opened the pull request know how that has ended.
	recordEnd(ctx context.Context, v view) error
	notify(ctx context.Context, run, why string)
	say(line string)
	sleep(ctx context.Context, d time.Duration) error
}

// Outcome is how following has ended.
type Outcome struct {
	State forge.State
	// Waits says why a person is needed, or is "".
	Waits string
	// Run is that of the round that was worked on last, or "".
	Run string
	// Rounds counts those that have ended.
	Rounds int
	// Pushed says that a commit was added, and Left that something was not addressed.
	Pushed, Left bool
}

// follower performs the steps that its record decides on.
type follower struct {
	world
	record   record
	limits   limits
	interval time.Duration

	view    *view // nil when it must be read again
	outcome Outcome
	stopped bool
}

// maxFailures is how often in a row a step may fail for a cause that can pass.
const maxFailures = 8

// spent is a budget of which nothing is left, since 0 is no limit.
const spent = 0.0001

// lastingError is a failure that waiting does not mend.
type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

func (f *follower) follow(ctx context.Context) (Outcome, error) {
	for failures := 0; !f.stopped; {
		err := f.step(ctx)
		if err == nil {
			failures = 0
			continue
		}
		// A request that failed may have taken effect, so the next step is decided afresh.
		f.view = nil
		failures++
		wait, passes := f.retryAfter(err, failures)
		switch {
		case ctx.Err() != nil:
			return f.outcome, err
		case !passes:
			f.notify(ctx, f.record.LastRun, "following has stopped: "+err.Error())
			return f.outcome, err
		}
		f.say(fmt.Sprintf("%v; trying again in %s", err, text.Duration(wait)))
		if err := f.sleep(ctx, wait); err != nil {
			return f.outcome, err
		}
	}
	return f.outcome, nil
}

// retryAfter returns how long to wait after the latest of so many failures, if waiting can help.
func (f *follower) retryAfter(err error, failures int) (wait time.Duration, passes bool) {
	wait = min(f.interval<<(failures-1), 15*time.Minute)
	_, lasts := errors.AsType[lastingError](err)
	_, signedOut := errors.AsType[*forge.UnavailableError](err)
	if limit, ok := errors.AsType[*forge.LimitError](err); ok {
		return max(wait, limit.Wait), failures < maxFailures
	}
	return wait, failures < maxFailures && f.limits.last == 0 && !lasts && !signedOut && !errors.Is(err, forge.ErrRefused)
}

func (f *follower) refresh(ctx context.Context) error {
	v, err := f.look(ctx, f.record.commit())
	f.view, f.outcome.State = &v, v.State
	return err
}

func (f *follower) step(ctx context.Context) error {
	if f.view == nil {
		if err := f.refresh(ctx); err != nil {
			return err
		}
	}
	switch s := f.record.next(*f.view, f.limits).(type) {
	case begin:
		return f.open(ctx, f.record.begun(s.round), fmt.Sprintf("round %d: %s", s.round.Number, s.round.describe(f.view.Base)))
	case restart:
		return f.open(ctx, f.record.restarted(s.head), "somebody has pushed "+text.ShortID(s.head)+", so the round's work goes on top of that")
	case work:
		return f.runRound(ctx)
	case push:
		return f.pushRound(ctx)
	case finish:
		return f.finishRound(ctx)
	case drop:
		f.say(fmt.Sprintf("round %d is given up: %s", f.record.Round.Number, s.why))
		return f.close(ctx, f.record.dropped())
	case post:
		return f.postReply(ctx, s.there)
	case call:
		f.callPerson(ctx, s.why)
	case idle:
		if f.view, f.stopped = nil, f.limits.last > 0; !f.stopped {
			return f.sleep(ctx, f.interval)
		}
	case end:
		if err := f.recordEnd(ctx, *f.view); err != nil {
			return err
		}
		f.stopped = true
	}
	return nil
}

// keep makes r the record, once it is durable.
func (f *follower) keep(r record) error {
	if err := f.save(r); err != nil {
		return lastingError{err}
	}
	f.record = r
	return nil
}

// open keeps r once its round is prepared.
func (f *follower) open(ctx context.Context, r record, news string) error {
	prepared, err := f.prepare(ctx, *r.Round)
	if err != nil {
		return err
	}
	r.Round = &prepared
	f.say(news)
	return f.keep(r)
}

// close keeps r, which is without the round that is under way.
func (f *follower) close(ctx context.Context, r record) error {
	cost, err := f.cleanUp(ctx, *f.record.Round, f.view.HasResult)
	if err != nil {
		return lastingError{err}
	}
	f.view = nil
	r.CostUSD += cost
	return f.keep(r)
}

func (f *follower) runRound(ctx context.Context) error {
	budget := f.limits.budgetUSD
	if budget > 0 {
		budget = max(budget-f.record.CostUSD, spent)
	}
	got, err := f.work(ctx, *f.record.Round, budget)
	if err != nil {
		return lastingError{err}
	}
	f.view, f.outcome.Run = nil, got.Run
	if err := f.keep(f.record.worked(got)); err != nil {
		return err
	}
	if got.Waits != "" {
		f.callPerson(ctx, got.Waits)
	}
	return nil
}

func (f *follower) pushRound(ctx context.Context) error {
	r := f.record.Round
	failure := f.push(ctx, *r)
	if failure == nil {
		f.view.HasResult = true
		return nil
	}
	if err := f.refresh(ctx); err == nil && f.view.Head != r.Head {
		return nil // somebody was faster
	}
	return failure
}

func (f *follower) finishRound(ctx context.Context) error {
	r := *f.record.Round
	f.outcome.Rounds++
	if r.Result.Commit != "" {
		f.outcome.Pushed = true
		f.say(fmt.Sprintf("round %d: pushed %s to the pull request", r.Number, text.ShortID(r.Result.Commit)))
	} else {
		f.say(fmt.Sprintf("round %d: nothing to push", r.Number))
	}
	if left := r.left(); left != "" {
		f.outcome.Left = true
		why := fmt.Sprintf("round %d leaves to you: %s; `orch status --run %s` says why", r.Number, left, r.Result.Run)
		f.say(why)
		f.notify(ctx, r.Result.Run, why)
	}
	return f.close(ctx, f.record.finished())
}

func (f *follower) postReply(ctx context.Context, there bool) error {
	if there {
		return f.keep(f.record.posted())
	}
	switch err := f.post(ctx, f.record.Replies[0]); {
	case errors.Is(err, forge.ErrRefused): // as when the thread is deleted, or the conversation locked
		f.say("a reply is not posted: " + err.Error())
	case err != nil:
		return err
	}
	if err := f.keep(f.record.posted()); err != nil {
		return err
	}
	if len(f.record.Replies) == 0 {
		f.view = nil
		return nil
	}
	return f.sleep(ctx, min(time.Second, f.interval)) // GitHub asks for a second between writes
}

func (f *follower) callPerson(ctx context.Context, why string) {
	f.outcome.Waits, f.stopped = why, true
	f.notify(ctx, f.record.LastRun, why)
}
