package schedule_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/schedule"
)

func (w *world) ejected() []string {
	var ids []string
	for _, worker := range w.state.Workers {
		if worker.Reason == job.ReasonValidation {
			ids = append(ids, worker.ID)
		}
	}
	return ids
}

func TestGreenRunValidatesOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, planOf(builders(16)...), files{}, 0).run()
	if w.validations != 1 || len(w.landed()) != 16 {
		t.Errorf("%d validations and %d files, want 1 and 16", w.validations, len(w.landed()))
	}
}

func TestOneCulpritAmongSixteenCostsAtMostSeven(t *testing.T) {
	t.Parallel()
	for culprit := range 16 {
		workers := builders(16)
		workers[culprit].Run = breaks
		w := newWorld(t, planOf(workers...), files{}, 0).run()
		if want := []string{workers[culprit].ID}; w.validations > 7 || !slices.Equal(w.ejected(), want) || len(w.landed()) != 15 {
			t.Errorf("culprit %d: %d validations, ejected %v, %d files", culprit, w.validations, w.ejected(), len(w.landed()))
		}
	}
}

func TestRedBaseBlamesNobody(t *testing.T) {
	t.Parallel()
	w := newWorld(t, planOf(builders(16)...), files{"old": breaks}, 0).run()
	if w.state.Status != schedule.StatusBlocked || len(w.ejected()) > 0 || w.validations != 2 || len(w.landed()) != 1 {
		t.Errorf("%s after %d validations, ejected %v", w.state.Status, w.validations, w.ejected())
	}
}

func TestRedTreeIsNeverValidatedAgain(t *testing.T) {
	t.Parallel()
	p := planOf(builders(1)...)
	p.Workers[0].MaxAttempts, p.BarrierRules.MinSuccessRatio = 3, 1
	w := newWorld(t, p, files{}, 0)
	w.flaky = 1
	w.run()
	for n := 1; n <= len(w.events); n++ {
		if again := w.resumedAt(n); again.state.Validation(w.commit(files{"w00": "good saw "}).Tree) != nil {
			if again.run(); len(again.landed()) > 0 {
				t.Errorf("resumed after %d events, the red tree landed", n)
			}
		}
	}
	if w = w.resumedAt(len(w.events)).run(); w.validations != 2 || len(w.landed()) > 0 {
		t.Errorf("landed %v after %d validations, want nothing after 2", w.landed(), w.validations)
	}
}

func TestRedTargetExcusesTheWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, planOf(builders(2)...), files{}, 0)
	w.flaky = 2
	if w.run(); w.state.Status != schedule.StatusBlocked {
		t.Fatalf("the run is %s, want blocked", w.state.Status)
	}
	if w = w.resumedAt(len(w.events)).run(); len(w.landed()) != 2 {
		t.Errorf("landed %v, want both files", w.landed())
	}
}

func TestDeclaredFlakeIsReportedAndEjectsNobody(t *testing.T) {
	t.Parallel()
	p := planOf(builders(5)...)
	p.Flaky = p.Validate
	w := newWorld(t, p, files{}, 0)
	w.flaky = 1
	w.run()
	if len(w.landed()) != 5 || len(w.state.Notes) != 1 || !strings.Contains(w.state.Notes[0], "flaky") {
		t.Errorf("landed %d files, notes %q", len(w.landed()), w.state.Notes)
	}
}

func TestMovedTargetIsValidatedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, planOf(builders(2)...), files{}, 0)
	w.target = w.commit(files{"theirs": "new"}).Commit
	w.run()
	if got := slices.Sorted(maps.Keys(w.landed())); w.validations != 2 || !slices.Equal(got, []string{"theirs", "w00", "w01"}) {
		t.Errorf("landed %v after %d validations", got, w.validations)
	}
}
