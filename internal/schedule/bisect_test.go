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

func TestOneCulpritAmongSixteenCostsAtMostEight(t *testing.T) {
	t.Parallel()
	for culprit := range 16 {
		workers := builders(16)
		workers[culprit].Run = breaks
		w := newWorld(t, planOf(workers...), files{}, 0).run()
		if want := []string{workers[culprit].ID}; w.validations > 8 || !slices.Equal(w.ejected(), want) || len(w.landed()) != 15 {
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

func TestFlakeIsReportedAndEjectsNobody(t *testing.T) {
	t.Parallel()
	w := newWorld(t, planOf(builders(5)...), files{}, 0)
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
