package sim

import (
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

// These tests count validations.

func (w *world) ejected() []string {
	var ids []string
	for _, t := range w.state.Tasks {
		if t.Reason == job.ReasonValidation {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

func (w *world) landed() files { return w.git.refs[target].files }

func TestGreenRunValidatesOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(planOf(builders(16)...), files{}, 0).seeThrough()
	if w.validations != 1 || len(w.landed()) != 16 {
		t.Errorf("%d validations and %d files, want 1 and 16", w.validations, len(w.landed()))
	}
}

func TestOneCulpritAmongSixteenCostsAtMostSeven(t *testing.T) {
	t.Parallel()
	for culprit := range 16 {
		workers := builders(16)
		workers[culprit].Goal = breaks
		w := newWorld(planOf(workers...), files{}, 0).seeThrough()
		if want := []string{workers[culprit].ID}; w.validations > 7 || !slices.Equal(w.ejected(), want) || len(w.landed()) != 15 {
			t.Errorf("culprit %d: %d validations, ejected %v, %d files", culprit, w.validations, w.ejected(), len(w.landed()))
		}
	}
}

func TestRedBaseBlamesNobody(t *testing.T) {
	t.Parallel()
	w := newWorld(planOf(builders(16)...), files{"old": breaks}, 0).seeThrough()
	if w.state.Status != schedule.StatusBlocked || len(w.ejected()) > 0 || w.validations != 2 || len(w.landed()) != 1 {
		t.Errorf("%s after %d validations, ejected %v", w.state.Status, w.validations, w.ejected())
	}
}

func TestRedTreeIsNeverValidatedAgain(t *testing.T) {
	t.Parallel()
	workers := builders(1)
	workers[0].Run, workers[0].Branch = "", "by-hand"
	p := planOf(workers...)
	p.BarrierRules.MinSuccessRatio = 1
	w := newWorld(p, files{}, 0)
	w.flakesFirst = 1
	if w.seeThrough().seeThrough(); w.validations != 2 || len(w.landed()) > 0 {
		t.Errorf("landed %v after %d validations, want nothing after 2", w.landed(), w.validations)
	}
}

func TestRedTargetExcusesTheWork(t *testing.T) {
	t.Parallel()
	w := newWorld(planOf(builders(2)...), files{}, 0)
	w.flakesFirst = 2
	if w.seeThrough(); w.state.Status != schedule.StatusBlocked {
		t.Fatalf("the run is %s, want blocked", w.state.Status)
	}
	if w.seeThrough(); len(w.landed()) != 2 {
		t.Errorf("landed %v, want both files", w.landed())
	}
}

func TestDeclaredFlakeIsReportedAndEjectsNobody(t *testing.T) {
	t.Parallel()
	p := planOf(builders(5)...)
	p.Flaky = p.Validate
	w := newWorld(p, files{}, 0)
	w.flakesFirst = 1
	w.seeThrough()
	if len(w.landed()) != 5 || len(w.state.Notes) != 1 || !strings.Contains(w.state.Notes[0], "flaky") {
		t.Errorf("landed %d files, notes %q", len(w.landed()), w.state.Notes)
	}
}

func TestMovedTargetIsValidatedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(planOf(builders(2)...), files{}, 0)
	w.process(schedule.Asked{Invoked: schedule.Invocation{NoLand: true}})
	w.commitToTarget(files{"theirs": "new"}, w.git.refs[target])
	if w.seeThrough(); w.validations != 2 || len(w.landed()) != 3 {
		t.Errorf("landed %v after %d validations", w.landed(), w.validations)
	}
}

// rounds counts the validations that started while no other ran, after the given worker had passed.
func (w *world) rounds(after string) (n int) {
	counting, checks := after == "", map[job.ID]bool{}
	for _, event := range w.events {
		switch f := event.Fact.(type) {
		case schedule.Passed:
			counting = counting || f.Worker == after
		case schedule.JobFinished:
			delete(checks, f.Job)
		case schedule.JobStarted:
			if f.Kind == job.Validate {
				if counting && len(checks) == 0 {
					n++
				}
				checks[f.ID] = true
			}
		}
	}
	return n
}

func TestFourChecksAtOnceFindThreeCulpritsInEightRounds(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		workers := builders(16)
		w := newWorld(planOf(workers...), files{}, seed)
		w.plan.Budgets.MaxChecks = 4
		var want []string
		for _, i := range slices.Sorted(slices.Values(w.rand.Perm(16)[:3])) {
			workers[i].Goal, want = breaks, append(want, workers[i].ID)
		}
		w = newWorld(w.plan, files{}, seed).seeThrough()
		if !slices.Equal(w.ejected(), want) || w.rounds("") > 8 {
			t.Fatalf("ejected %v in %d rounds, want %v", w.ejected(), w.rounds(""), want)
		}
	}
}

func TestCulpritsAreKnownWhenTheSlowestEnds(t *testing.T) {
	t.Parallel()
	for _, slowest := range []string{"w0", "w5", "w11"} {
		workers := builders(12)
		workers[3].Goal, workers[8].Goal = breaks, breaks
		w := newWorld(planOf(workers...), files{}, 1)
		w.slow, w.last = true, slowest
		if w.seeThrough(); !slices.Equal(w.ejected(), []string{"w3", "w8"}) || w.rounds(slowest) > 2 {
			t.Errorf("ejected %v in %d rounds after %s", w.ejected(), w.rounds(slowest), slowest)
		}
	}
}

func TestWorkThatTheSlowestMendsIsNotBlamed(t *testing.T) {
	t.Parallel()
	w := newWorld(planOf(builder("w0", needsMending), builder("w1", mends)), files{}, 1)
	w.slow, w.last = true, "w1"
	if w.seeThrough(); len(w.landed()) != 2 || w.validations < 3 {
		t.Errorf("landed %v after %d validations", w.landed(), w.validations)
	}
}

func TestASuspectsAgentIsRetriedBeforeTheSlowestEnds(t *testing.T) {
	t.Parallel()
	for _, slowest := range []habit{good, mends} {
		workers := []plan.Worker{builder("w0", good), builder("w1", slips), builder("w2", slowest)}
		workers[1].Run, workers[1].Agent, workers[1].MaxAttempts = "", "agent", 2
		want := "slips 1 " // the spare
		if slowest == mends {
			workers[1].Goal, want = needsMending, "needs-mending 0 "
		}
		w := newWorld(planOf(workers...), files{}, 1)
		w.slow, w.last = true, "w2"
		w.seeThrough()
		var calls []*schedule.Job
		for _, j := range w.state.Jobs {
			if j.Kind == job.Work && j.Worker == "w1" {
				calls = append(calls, j)
			}
		}
		if len(calls) != 2 || !calls[1].FinishedAt.Before(w.state.Task("w2").Work.FinishedAt) || !strings.HasPrefix(w.landed()["w1"], want) {
			t.Errorf("with a slowest that %s: %d calls, and landed %v", slowest, len(calls), w.landed())
		}
	}
}
