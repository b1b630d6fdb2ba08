package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/engine"
	"github.com/orch/orch/internal/run/queue"
	"github.com/orch/orch/internal/run/schedule"
)

const target = "main"

// world is the [engine.World] and the [engine.Journal] of one simulated run, with
// the repository and the person around it.
type world struct {
	rand  *rand.Rand
	rates rates
	// troubles is how many more things may go wrong. Once it is used up, the run must end.
	troubles int

	// slow has jobs take so long that timers run out. The job of the task last ends only when nothing else is under way.
	slow bool
	last string

	*shared
	// around is what the engine is given: the world itself, or its place in a [crowd].
	around engine.World
	plan   *plan.Plan // as its file has it now
	// integrationCheckout is where the person has the integration branch checked out.
	integrationCheckout string
	// pullRequest is what was last pushed, and mergedAs what the forge made of each that it merged.
	pullRequest *commit
	mergedAs    map[string]*commit

	state   *schedule.State
	events  []schedule.Event
	durable int // how many of events
	inbox   []schedule.Request
	// encodes has each event go through its JSON, which is too slow for every seed.
	encodes bool

	// Of the live process.
	underWay []*background
	steps    int

	oracle
	mail
	// seen has the type of each fact, effect and request that has come up.
	seen map[reflect.Type]bool
	// log is nil unless the story is to be told.
	log func(format string, args ...any)
}

// violation and killed end a process by a panic, from wherever it is.
type (
	violation string
	killed    struct{}
)

var errInjected = errors.New("an injected fault")

func violate(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

// newWorld has a run of p that has just started, and no trouble.
func newWorld(p *plan.Plan, base files, seed uint64) *world {
	return newShared(base).newRun("r", p, seed)
}

func (s *shared) newRun(name string, p *plan.Plan, seed uint64) *world {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 1)), shared: s, plan: p, mergedAs: map[string]*commit{},
		encodes: seed%32 == 0, state: &schedule.State{}, oracle: newOracle(), mail: newMail(), seen: map[reflect.Type]bool{},
	}
	w.around, s.runs[name] = w, w
	start := w.git.refs[target]
	for _, spec := range p.Workers {
		if spec.Branch != "" {
			w.git.refs[spec.Branch] = w.git.commit(write(spec, start.files, "by hand"), start)
		}
	}
	w.append(schedule.Started{Version: 1, Run: name, Base: start.Snapshot, Plan: p})
	w.durable = 1
	return w
}

func (w *world) tell(what string, value any) {
	w.seen[reflect.TypeOf(value)] = true
	if w.log != nil {
		w.log("%-8s %T%+v", what, value, value)
	}
}

// chance reports whether a trouble with the given rate comes now.
func (w *world) chance(rate float64) bool {
	if w.troubles == 0 || rate == 0 || w.rand.Float64() >= rate {
		return false
	}
	w.troubles--
	return true
}

func (w *world) mayBeKilled() {
	if w.steps++; w.steps > 20_000 {
		violate("the process does not end")
	}
	if w.chance(w.rates.kill) {
		panic(killed{})
	}
}

// process runs the engine once, as a new process would, and reports whether it ran undisturbed.
func (w *world) process(asked schedule.Asked) (undisturbed bool) {
	asked.Plan, asked.Target, asked.Branches = w.plan, w.git.id(target), map[string]string{}
	asked.Resume, asked.Propose = w.steps > 0, w.plan.Land == plan.LandPR
	if asked.WindDown {
		asked.Plan, asked.Resume = nil, false
	}
	for _, spec := range w.plan.Workers {
		if spec.Branch != "" {
			asked.Branches[spec.ID] = w.git.id(spec.Branch)
		}
	}
	w.steps = 1
	defer func() {
		switch stop := recover(); stop.(type) {
		case nil, killed:
			w.exit()
		default:
			panic(stop)
		}
	}()
	troubles := w.troubles
	err := engine.Run(w.state, w, w.around, asked)
	switch {
	case err != nil && !errors.Is(err, errInjected):
		violate("the engine failed: %v", err)
	case troubles == w.troubles && !asked.WindDown && w.state.Status == schedule.StatusRunning:
		violate("the process has ended, and the run is still running")
	case err == nil && w.durable < len(w.events):
		violate("the process has ended with facts that are not durable")
	}
	return troubles == w.troubles
}

// exit ends the process. Of what it had not synced, any first part is on disk.
func (w *world) exit() {
	w.underWay = nil
	w.queue.Remove(func(e *queue.Entry) bool { return e.Run == w.state.Run })
	w.durable += w.rand.IntN(len(w.events) - w.durable + 1)
	if w.log != nil {
		w.log("exit: %s, with %d of %d events\n", w.state.Status, w.durable, len(w.events))
	}
	whole := w.durable == len(w.events)
	w.events = w.events[:w.durable]
	if !whole || oneIn(w.rand, 8) {
		replayed := replay(w.events)
		if whole {
			checkSameState(w.state, replayed)
		}
		w.state = replayed
	}
	w.checkNothingIsLost()
	w.checkDeliveredIsTrue()
}

func (w *world) append(fact schedule.Fact) {
	w.tell("fact", fact)
	event := schedule.Event{Time: time.Unix(int64(len(w.events)+1), 0).UTC(), Fact: fact}
	if w.encodes && schedule.Stored(fact) {
		event = reread(event)
	}
	if err := w.state.Apply(event); err != nil {
		violate("the state refuses %T%+[1]v: %v", fact, err)
	}
	if schedule.Stored(fact) {
		w.events = append(w.events, event)
	}
	w.observe(fact)
}

// Record implements [engine.Journal].
func (w *world) Record(facts ...schedule.Fact) error {
	for _, fact := range facts {
		w.mayBeKilled()
		w.append(fact)
	}
	return nil
}

// Sync implements [engine.Journal].
func (w *world) Sync() error {
	if w.durable < len(w.events) && w.chance(w.rates.diskFails) {
		return errInjected
	}
	w.durable = len(w.events)
	w.mayBeKilled()
	return nil
}

// Requests implements [engine.World].
func (w *world) Requests(take func(schedule.Request) error) error {
	for len(w.inbox) > 0 {
		if err := take(w.inbox[0]); err != nil {
			return err
		}
		w.inbox = w.inbox[1:]
	}
	return nil
}

// Wait implements [engine.World].
func (w *world) Wait() []engine.Outcome {
	w.mayBeKilled()
	switch {
	case len(w.underWay) == 0:
		violate("the engine waits, and nothing is under way")
	case w.chance(w.rates.interrupt):
		return []engine.Outcome{{Fact: schedule.Interrupted{}}}
	case w.chance(w.rates.person):
		w.meddle(true)
		return nil
	}
	var outcomes []engine.Outcome
	for more := true; more && len(w.underWay) > 0; more = oneIn(w.rand, 4) {
		i := w.rand.IntN(len(w.underWay))
		if w.last != "" && w.underWay[i].job.Worker.ID == w.last {
			if len(outcomes) > 0 {
				break
			}
			if len(w.underWay) > 1 {
				i = (i + 1) % len(w.underWay)
			}
		}
		outcome := w.step(w.underWay[i])
		if outcome.Ended != nil {
			w.underWay = slices.Delete(w.underWay, i, i+1)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}
