package store_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/orch/orch/internal/run/journal"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// storedLines is a journal that orch wrote: a run with a retry, a conflict, an
// ejection, an approval, a moved target, a landing and an undo.
func storedLines(t testing.TB) [][]byte {
	t.Helper()
	content, err := os.ReadFile("testdata/journal.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(bytes.Lines(content))
}

func load(t *testing.T, lines [][]byte) (*store.Run, error) {
	t.Helper()
	dir := t.TempDir()
	run := store.Store{Dir: dir, Root: dir}.New("run")
	if err := errors.Join(os.Mkdir(run.Dir, 0o755), os.WriteFile(run.JournalPath(), slices.Concat(lines...), 0o644)); err != nil {
		t.Fatal(err)
	}
	return run, run.Refresh(func(e schedule.Event) { report.EventLine(run.State, e) })
}

func TestAStoredJournalStaysReadable(t *testing.T) {
	run, err := load(t, storedLines(t))
	if err != nil {
		t.Fatal(err)
	}
	if run.Status != schedule.StatusUndone || len(run.Landings) != 1 || run.Task("right").Current().Number != 2 {
		t.Errorf("the run was misread: %+v", report.NewStatus(run))
	}
}

// FuzzJournal replaces one line of a real journal, and then drops and moves
// lines by each pair of moves. That is refused as damage, or else everything
// that reads a run must cope with it.
func FuzzJournal(f *testing.F) {
	stored := storedLines(f)
	for i, line := range stored {
		f.Add(uint8(i), line, uint8(i), []byte{})
		f.Add(uint8(i), []byte{}, uint8(len(stored)-1), []byte{byte(i + 1), byte(i + 3)})
	}
	f.Fuzz(func(t *testing.T, at uint8, line []byte, last uint8, moves []byte) {
		lines := slices.Clone(stored)
		lines[int(at)%len(lines)] = line
		for pair := range slices.Chunk(moves[:min(len(moves), 32)], 2) {
			from, to := int(pair[0])%len(lines), int(pair[len(pair)-1])%len(lines)
			moved := lines[from]
			if lines = slices.Delete(lines, from, from+1); to != from {
				lines = slices.Insert(lines, to, moved)
			}
		}
		run, err := load(t, lines[:1+int(last)%len(lines)])
		if errors.Is(err, journal.ErrNewer) || errors.Is(err, journal.ErrDamaged) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if run.Plan == nil {
			return
		}
		report.NewStatus(run)
		if err := errors.Join(report.Summary(io.Discard, run), report.Write(run)); err != nil {
			t.Fatal(err)
		}
		// Whatever the journal holds, a process can take its first steps.
		for _, fact := range []schedule.Fact{schedule.Asked{Resume: true, Retry: true}, schedule.TargetCompared{}, schedule.Recovered{}, schedule.PrunedFound{}, schedule.Surveyed{}} {
			if err := run.Apply(schedule.Event{Fact: fact}); err != nil {
				t.Fatal(err)
			}
			run.Next()
		}
	})
}
