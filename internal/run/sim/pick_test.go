package sim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

// undecided is the picker that names no candidate.
const undecided = "undecided"

// withCandidates replaces workers[i] by a candidate for each habit, as loading a plan does.
func withCandidates(workers []plan.Worker, i int, picker string, habits ...habit) []plan.Worker {
	task := workers[i]
	var candidates []plan.Worker
	var ids []string
	for n, does := range habits {
		c := task
		c.ID, c.CandidateOf, c.Pick, c.Goal = task.ID+"-"+strconv.Itoa(n+1), task.ID, picker, does
		c.AllowedArtifacts = []string{c.ID, sharedFile, checkFile}
		candidates, ids = append(candidates, c), append(ids, c.ID)
	}
	workers = slices.Concat(workers[:i], candidates, workers[i+1:])
	for i := range workers {
		if at := slices.Index(workers[i].DependsOn, task.ID); at >= 0 {
			workers[i].DependsOn = slices.Concat(workers[i].DependsOn[:at], ids, workers[i].DependsOn[at+1:])
		}
	}
	return workers
}

func drawCandidates(r *rand.Rand, workers []plan.Worker) []plan.Worker {
	for i, w := range slices.Backward(workers) {
		if w.Archetype.Writes() && w.Branch == "" && oneIn(r, 8) {
			habits := []habit{w.Goal, pick(r, good, good, collides, breaks), pick(r, good, strays, fails)}
			workers = withCandidates(workers, i, pick(r, "agent", "agent", undecided, plan.HumanReview), habits[:2+r.IntN(2)]...)
		}
	}
	return workers
}

// compare is the picker, which likes the last candidate best.
func (w *world) compare(j job.Job) job.Result {
	for _, c := range j.Briefing.Candidates {
		if w.git.byID[c.Commit].pruned {
			violate("%s compares %s, which git has collected", j.ID, c.Commit)
		}
	}
	if j.Worker.Agent == undecided {
		return job.Result{Outcome: job.Passed}
	}
	return job.Result{Outcome: job.Passed, Report: job.Report{Data: fmt.Appendf(nil, `{"pick":%d}`, len(j.Briefing.Candidates))}}
}

// attendToPicks picks the first candidate that can be, wherever a pick is asked for. It reports whether one was.
func (w *world) attendToPicks() (attended bool) {
	for _, g := range w.state.Groups {
		if !g.AwaitsPick() {
			continue
		}
		attended = slices.ContainsFunc(g.Candidates, func(t *schedule.Task) bool { return w.send(schedule.Pick{Worker: t.ID}, false) })
	}
	return attended
}

// toAllOf begins the text of a message to a group.
func toAllOf(group string) string { return "to all of " + group + ": " }

func (w *world) meddleWithGroup(t *schedule.Task, live bool) {
	switch w.rand.IntN(8) {
	case 0:
		w.send(schedule.Abort{Worker: t.Group.ID}, live)
	case 1:
		w.sent++
		w.send(schedule.Tell{Worker: t.Group.ID, Text: toAllOf(t.Group.ID) + strconv.Itoa(w.sent)}, live)
	default:
		w.send(schedule.Pick{Worker: t.ID, Tree: t.Result().Tree}, live)
	}
}

// checkPick holds that the run picks only work that has passed, and leaves to a person a choice that is theirs.
func (w *world) checkPick(f schedule.Picked) {
	t := w.state.Task(f.Worker)
	if f.By == schedule.ByPerson {
		return
	}
	if t.Status != schedule.TaskPassed && !t.AwaitsVerdict() {
		violate("%s is picked, and is %s", t.ID, t.Status)
	}
	for _, other := range t.Group.Candidates {
		dropped := other.Status == schedule.TaskFailed || other.Status == schedule.TaskSkipped
		if other != t && !dropped && (f.By == "" || t.Spec.Pick == plan.HumanReview) {
			violate("%s is picked unasked, while %s is %s", t.ID, other.ID, other.Status)
		}
	}
}

// checkLapse holds that no candidate takes the place of one that has failed after a person sent it back or mended it.
func (w *world) checkLapse(f schedule.Unpicked) {
	worker, _, failed := strings.Cut(f.Detail, " has not passed")
	for _, event := range slices.Backward(w.events) {
		var byPerson bool
		switch e := event.Fact.(type) {
		case schedule.Picked:
			if e.Worker == worker {
				return
			}
		case schedule.Adopted:
			byPerson = e.Worker == worker
		case schedule.Refused:
			byPerson = e.Worker == worker && (len(e.Comments) > 0 || e.Detail == "again")
		}
		if failed && byPerson {
			violate("the pick of %s lapses, and with it %+v", worker, event.Fact)
		}
	}
}

// checkOnlyPicksLand reads the journal for itself: a candidate lands only as the
// last pick of its group, and while no other has landed.
func (w *world) checkOnlyPicksLand(tasks []*schedule.Task) {
	groupOf := func(id string) string { return strings.Split(id, "-")[0] }
	picked, landed := map[string]string{}, map[string]string{}
	for _, event := range w.events {
		switch f := event.Fact.(type) {
		case schedule.Picked:
			picked[groupOf(f.Worker)] = f.Worker
		case schedule.Unpicked:
			delete(picked, f.Group)
		case schedule.Landed:
			for _, id := range f.Workers {
				landed[groupOf(id)] = id
			}
		case schedule.Lost:
			for _, id := range f.Workers {
				delete(landed, groupOf(id))
			}
		}
	}
	for _, t := range tasks {
		if group := t.Spec.CandidateOf; group != "" && (picked[group] != t.ID || landed[group] != "" && landed[group] != t.ID) {
			violate("%s lands; the pick is %q, and %q has landed", t.ID, picked[group], landed[group])
		}
	}
}

func (w *world) landedPaths() []string { return slices.Sorted(maps.Keys(w.landed())) }

func TestBestOfSeveral(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		picker string
		habits []habit
		// repick is a person's pick once the run has stopped short of landing.
		repick, want string
	}{
		"an agent picks":                       {"agent", []habit{good, good, fails}, "", "w0-2"},
		"a sole survivor needs no person":      {plan.HumanReview, []habit{strays, good}, "", "w0-2"},
		"the next is taken if validate fails":  {"agent", []habit{good, breaks}, "", "w0-1"},
		"a person picks if the agent does not": {undecided, []habit{good, good}, "w0-2", "w0-2"},
		"a person changes the pick":            {"agent", []habit{good, good}, "w0-1", "w0-1"},
	} {
		for seed := range uint64(30) {
			workers := agents(2)
			workers[1].DependsOn = []string{"w0"}
			p := planOf(withCandidates(workers, 0, c.picker, c.habits...)...)
			p.BarrierRules.OnFailure = plan.FailureBlock
			w := newWorld(p, files{}, seed)
			w.rates.kill, w.troubles = 0.03, int(seed%4)
			violated := attempt(func() {
				for undisturbed := false; !undisturbed; {
					undisturbed = w.process(schedule.Asked{Invoked: schedule.Invocation{NoLand: true}})
				}
				w.troubles = 0
				if c.repick != "" {
					w.send(schedule.Pick{Worker: c.repick}, false)
				}
				w.process(schedule.Asked{})
			})
			if want := []string{c.want, "w1"}; violated != "" || !slices.Equal(w.landedPaths(), want) || w.state.Barrier() != schedule.BarrierOK || !w.state.Done() {
				t.Fatalf("%s, seed %d: landed %v with the barrier %s, want %v and ok: %s", name, seed, w.landed(), w.state.Barrier(), want, violated)
			}
		}
	}
}

func TestCandidatesThatAllFailAreOneFailure(t *testing.T) {
	t.Parallel()
	p := planOf(withCandidates(builders(3), 0, plan.HumanReview, fails, fails, strays)...)
	p.BarrierRules.MinSuccessRatio = 0.6
	if w := newWorld(p, files{}, 0).seeThrough(); !slices.Equal(w.landedPaths(), []string{"w1", "w2"}) {
		t.Errorf("landed %v, want w1 and w2: %s", w.landed(), w.state.Detail)
	}
}

func TestAnAbortOfAGroupIsWholeAfterACrash(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		w := newWorld(planOf(withCandidates(agents(1), 0, plan.HumanReview, good, good, good)...), files{}, seed)
		violated := attempt(func() {
			w.process(schedule.Asked{})
			for _, fact := range w.state.Consider(schedule.Abort{Worker: "w0"}) {
				w.append(fact)
			}
			w.exit()
		})
		left := slices.DeleteFunc(slices.Clone(w.state.AllTasks), func(t *schedule.Task) bool { return t.Status == schedule.TaskFailed })
		if violated != "" || len(left) != 0 && len(left) != 3 {
			t.Fatalf("seed %d: %d of 3 candidates are left, want all or none: %s", seed, len(left), violated)
		}
	}
}

func TestALandedPickDoesNotLapse(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*plan.Plan){
		"the winner leaves the plan": func(p *plan.Plan) { p.Workers = p.Workers[:2] },
		"the task changes": func(p *plan.Plan) {
			for i := range p.Workers {
				p.Workers[i].Goal = collides
			}
		},
	} {
		w := newWorld(planOf(withCandidates(agents(1), 0, "agent", good, good, good)...), files{}, 0)
		violated := attempt(func() {
			w.seeThrough()
			w.edit(change)
			w.process(schedule.Asked{Retry: true})
		})
		lapsed := slices.ContainsFunc(w.events, func(e schedule.Event) bool { return e.Type() == "unpicked" })
		if violated != "" || lapsed || !slices.Contains(w.landedPaths(), "w0-3") {
			t.Errorf("%s: landed %v, and the pick has lapsed: %v; %s", name, w.landedPaths(), lapsed, violated)
		}
	}
}
