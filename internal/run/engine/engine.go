// Package engine is the loop that drives a run: it records what the scheduler
// decides, makes that durable, and has a [World] perform the effects. It decides
// nothing, and knows neither git nor the clock, so a simulation can run it.
package engine

import (
	"cmp"

	"github.com/orch/orch/internal/run/schedule"
)

// Journal applies facts to the run's state, and stores them.
type Journal interface {
	Record(...schedule.Fact) error
	// Sync makes all that was recorded durable. Nothing may act on a fact before that.
	Sync() error
}

// World is all that lies outside the run. Only the engine's goroutine calls it,
// so its methods may read the run's state.
type World interface {
	// Perform carries out an effect. Its facts hold even if it fails.
	Perform(schedule.Effect) ([]schedule.Fact, error)
	// Start begins an effect, whose outcomes come through Wait.
	Start(schedule.Background)
	// Wait blocks until something may have happened.
	Wait() []Outcome
	// Requests passes each waiting request to take, and forgets it if that succeeds.
	Requests(take func(schedule.Request) error) error
}

// Outcome is something that has happened in the world. Any field may be nil.
type Outcome struct {
	Fact schedule.Fact
	// Ended is the effect that is over with this outcome, and Err why it failed.
	Ended schedule.Background
	Err   error
}

type engine struct {
	state   *schedule.State
	journal Journal
	world   World

	underWay map[schedule.Background]bool
	// failure is the first error; those that follow are its effects.
	failure error
	// broken is set once the state has refused a fact, after which nothing that it says holds.
	broken bool
}

// Run takes the run as far as it goes. If an effect fails, the run is wound down,
// and the next process goes on from there.
func Run(state *schedule.State, journal Journal, world World, asked schedule.Asked) error {
	e := engine{state: state, journal: journal, world: world, underWay: map[schedule.Background]bool{}}
	e.record(asked)
	for {
		e.fail(world.Requests(e.take))
		e.advance()
		if !e.busy() || e.broken {
			return e.failure
		}
		for _, outcome := range world.Wait() {
			delete(e.underWay, outcome.Ended)
			if outcome.Fact != nil {
				e.record(outcome.Fact)
			}
			e.fail(outcome.Err)
		}
	}
}

// busy reports whether anything but a timer is under way.
func (e *engine) busy() bool {
	for effect := range e.underWay {
		if schedule.KeepsRunGoing(effect) {
			return true
		}
	}
	return false
}

// advance does all that can be done without waiting.
func (e *engine) advance() {
	for more := true; more && !e.broken; {
		step := e.state.Next()
		if len(step.Decisions) > 0 {
			e.record(step.Decisions...)
			continue
		}
		err := e.journal.Sync()
		if err == nil {
			more = e.perform(step.Effects, true)
		} else if more = e.failure == nil; more {
			e.fail(err)
		} else {
			e.perform(step.Effects, false)
		}
	}
}

// perform goes through effects up to the first that gives a fact, and reports
// whether one did. While the journal is not durable, it only cancels the jobs that have begun.
func (e *engine) perform(effects []schedule.Effect, durable bool) bool {
	for _, effect := range effects {
		cancel, _ := effect.(schedule.CancelJob)
		if !durable && !e.underWay[schedule.RunJob(cancel)] {
			continue
		}
		if background, ok := effect.(schedule.Background); ok {
			e.start(background)
			continue
		}
		facts, err := e.world.Perform(effect)
		e.record(facts...)
		if err != nil {
			first := e.failure == nil // after a second, not even winding down works
			e.fail(err)
			return first
		}
		if len(facts) > 0 {
			return true
		}
	}
	return false
}

func (e *engine) start(effect schedule.Background) {
	if !e.underWay[effect] {
		e.underWay[effect] = true
		e.world.Start(effect)
	}
}

func (e *engine) take(request schedule.Request) error {
	e.record(e.state.Consider(request)...)
	return e.journal.Sync()
}

func (e *engine) record(facts ...schedule.Fact) {
	if err := e.journal.Record(facts...); err != nil {
		e.failure, e.broken = cmp.Or(e.failure, err), true
	}
}

func (e *engine) fail(err error) {
	if err != nil && e.failure == nil {
		e.failure = err
		e.record(schedule.Interrupted{Detail: err.Error()})
	}
}
