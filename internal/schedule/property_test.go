package schedule_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/schedule"
)

// Every test here also checks, as its world runs, that the concurrency limits
// hold and that only a validated tree lands.

func eachSeed(t *testing.T, seeds uint64, property func(t *testing.T, seed uint64)) {
	t.Helper()
	for seed := range seeds {
		if property(t, seed); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func (w *world) outcome() string {
	var workers []string
	for _, worker := range w.state.Workers {
		workers = append(workers, fmt.Sprint(worker.ID, " ", worker.Status, " ", worker.Reason))
	}
	return fmt.Sprint(w.state.Status, w.landed(), workers)
}

func TestOnlyAcceptedWorkLands(t *testing.T) {
	t.Parallel()
	seen := map[job.Reason]int{}
	eachSeed(t, 1000, func(t *testing.T, seed uint64) {
		t.Helper()
		w := newWorld(t, randomPlan(seed), files{}, seed).run()
		var want []string
		for _, worker := range w.state.Workers {
			seen[worker.Reason]++
			if worker.Landed {
				want = append(want, worker.ID)
			}
			if accepted := worker.Status == schedule.WorkerPassed && worker.Spec.Archetype.Writes(); worker.Landed != (accepted && w.state.Status == schedule.StatusLanded) {
				t.Errorf("%s is %s in a %s run, and landed is %v", worker.ID, worker.Status, w.state.Status, worker.Landed)
			}
		}
		got := maps.Clone(w.landed())
		delete(got, "shared")
		if slices.Sort(want); !slices.Equal(slices.Sorted(maps.Keys(got)), want) {
			t.Errorf("landed %v, want the files of %v", got, want)
		}
		// Nothing that landed may have been built on work that did not.
		for id, content := range got {
			_, saw, _ := strings.Cut(content, " saw ")
			for path := range strings.SplitSeq(saw, ",") {
				if path != "" && w.landed()[path] == "" {
					t.Errorf("%s was built on %s, which did not land", id, path)
				}
			}
		}
	})
	for _, reason := range []job.Reason{job.ReasonScope, job.ReasonConflict, job.ReasonValidation, job.ReasonDependency} {
		if seen[reason] < 50 {
			t.Errorf("only %d workers ended with %s, so the plans prove little", seen[reason], reason)
		}
	}
}

func TestFinishingOrderDoesNotMatter(t *testing.T) {
	t.Parallel()
	eachSeed(t, 500, func(t *testing.T, seed uint64) {
		t.Helper()
		want := newWorld(t, randomPlan(seed), files{}, 0).run().outcome()
		for order := range uint64(6) {
			if got := newWorld(t, randomPlan(seed), files{}, order+1).run().outcome(); got != want {
				t.Errorf("order %d:\n got %s\nwant %s", order, got, want)
				return
			}
		}
	})
}

func TestReplayGivesTheLiveState(t *testing.T) {
	t.Parallel()
	eachSeed(t, 100, func(t *testing.T, seed uint64) {
		t.Helper()
		live := newWorld(t, randomPlan(seed), files{}, seed).run()
		replayed := &schedule.State{}
		for _, event := range live.events {
			line, err := json.Marshal(event)
			if err != nil {
				t.Fatal(err)
			}
			var read schedule.Event
			if err := json.Unmarshal(line, &read); err != nil {
				t.Fatal(err)
			}
			if err := replayed.Apply(read); err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(replayed, live.state) {
			t.Error("the replayed state differs")
		}
	})
}

func TestResumesFromEveryPrefix(t *testing.T) {
	t.Parallel()
	eachSeed(t, 100, func(t *testing.T, seed uint64) {
		t.Helper()
		whole := newWorld(t, randomPlan(seed), files{}, seed).run()
		for n := 1; n < len(whole.events) && !t.Failed(); n++ {
			if got, want := whole.resumedAt(n).run().outcome(), whole.outcome(); got != want {
				t.Errorf("crash after event %d (%s):\n got %s\nwant %s", n, whole.events[n-1].Type(), got, want)
			}
		}
	})
}
