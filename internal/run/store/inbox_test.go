package store_test

import (
	"errors"
	"os"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

func TestARequestCountsOnceIfItsFileOutlastsItsFacts(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	runs := store.Store{Dir: dir, Root: dir}
	run, err := runs.Hold(t.Context(), "run")
	must(err)
	must(run.Record(schedule.Started{Run: "run", Plan: &plan.Plan{Workers: []plan.Worker{{ID: "a", Archetype: archetypes.Builder, Agent: "agent"}}}}))
	take := func(r schedule.Request) error { return run.Record(run.Consider(r)...) }
	tell := schedule.Tell{Worker: "a", Text: "no globals"}

	// The holder stops between recording the request and removing it.
	_, err = run.Post(tell)
	must(err)
	errStop := errors.New("stop")
	if err := run.ReadInbox(func(r schedule.Request) error { return errors.Join(take(r), errStop) }); !errors.Is(err, errStop) {
		t.Fatalf("got %v, want %v", err, errStop)
	}
	must(run.Close())

	// The same words, sent again, are another request.
	run, err = runs.Hold(t.Context(), "run")
	must(err)
	defer run.Close()
	_, err = run.Post(tell)
	must(err)
	must(run.ReadInbox(take))

	left, err := os.ReadDir(run.InboxDir())
	must(err)
	if told := run.Task("a").Messages(); len(told) != 2 || len(left) > 0 {
		t.Errorf("got the messages %v with %v left in the inbox, want two and nothing", told, left)
	}
}
