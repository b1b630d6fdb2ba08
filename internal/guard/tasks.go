package guard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// task is a task of a run in this repository.
type task struct {
	*schedule.Task
	run *store.Run
}

// start is the commit that the task's latest work was made on, or "".
func (t task) start() string {
	for _, j := range slices.Backward(t.Jobs) {
		switch {
		case !j.Kind.GatesWork():
		case j.Result != nil && j.Result.Base != "":
			return j.Result.Base
		default:
			return cmp.Or(j.Subject.Base, j.Start)
		}
	}
	return ""
}

// vouchesFor reports whether the run has itself passed the commit into its result.
func (t task) vouchesFor(commit string) bool {
	return t.Landed() && t.Result().Commit == commit ||
		slices.ContainsFunc(t.run.Merges, func(m *schedule.Merge) bool { return m.Clean() && m.Result.Commit == commit })
}

// landed reports whether the commit comes in as part of a run's landing. It
// has then kept to the scope of its day, whatever the rules have become.
func (q *inquiry) landed(commit string) bool {
	ids, err := q.store.IDs()
	q.note(err)
	return slices.ContainsFunc(ids, func(id string) bool {
		run, _ := q.run(id) // one that cannot be read vouches for nothing
		return run != nil && slices.ContainsFunc(run.Landings, func(l schedule.Landed) bool {
			return q.ancestry(l.To.Commit)[commit] && !q.ancestry(l.From)[commit]
		})
	})
}

// run returns the run with exactly this id, or nil.
func (g *guard) run(id string) (*store.Run, error) {
	if run, ok := g.runs[id]; ok {
		return run, nil
	}
	run := g.store.New(id)
	if strings.Contains(id, "/") || !fspath.Exists(run.JournalPath()) {
		return nil, nil // most ids are mere parts of a branch's name
	}
	if err := run.Refresh(nil); err != nil {
		return nil, err
	}
	if run.Plan == nil {
		run = nil
	}
	g.runs[id] = run
	return run, nil
}

// taskIn returns a task of a run, or nil if there is no such run or task.
func (g *guard) taskIn(runID, id string) (*task, error) {
	run, err := g.run(runID)
	if run == nil {
		return nil, err
	}
	for _, t := range run.AllTasks {
		if strings.EqualFold(t.ID, id) {
			return &task{t, run}, nil
		}
	}
	return nil, nil
}

// taskOn returns the task whose branch has this name, or nil.
func (g *guard) taskOn(name string) (*task, error) {
	if parts := strings.Split(name, "/"); len(parts) >= 3 {
		t, err := g.taskIn(parts[len(parts)-2], parts[len(parts)-1])
		if err != nil {
			return nil, err
		}
		if t != nil && strings.HasPrefix(name, t.run.Plan.BranchPrefix+"/") {
			return t, nil
		}
	}
	// A branch that a run has adopted is its worker's until it has landed. Not
	// so in a generated plan: the flags of one `orch merge` are no lasting rule.
	return g.searchRuns(name, func(t task) bool {
		return g.isBranch(t.Spec.Branch, name) && t.run.Invoked.Command == "" && !t.Landed() && t.run.Status != schedule.StatusAborted
	})
}

// isBranch reports whether a plan's `branch` is the branch with this name.
func (g *guard) isBranch(planned, name string) bool {
	return planned != "" && name != "" && (planned == name || g.find(planned).name() == name)
}

// searchRuns replays only the journals in which some text ends in clue.
func (g *guard) searchRuns(clue string, wanted func(task) bool) (*task, error) {
	ids, err := g.store.IDs()
	if err != nil {
		return nil, err
	}
	quoted, _ := json.Marshal(clue) // any string can be encoded
	for _, id := range ids {
		if journal, err := g.journal(id); err != nil {
			return nil, err
		} else if !bytes.Contains(journal, quoted[1:]) && !bytes.Contains(journal, []byte(clue+`"`)) {
			continue
		}
		run, err := g.run(id)
		if err != nil {
			return nil, err
		}
		for i := 0; run != nil && i < len(run.AllTasks); i++ {
			if t := (task{run.AllTasks[i], run}); wanted(t) {
				return &t, nil
			}
		}
	}
	return nil, nil
}

func (g *guard) journal(id string) (content []byte, err error) {
	if g.journals[id] == nil {
		g.journals[id], err = os.ReadFile(g.store.New(id).JournalPath())
	}
	return g.journals[id], err
}

// targets lists the target of every run, which its first event holds.
func (g *guard) targets() ([]string, error) {
	ids, err := g.store.IDs()
	var targets []string
	for _, id := range ids {
		file, err := os.Open(g.store.New(id).JournalPath())
		if err != nil {
			return nil, err
		}
		var started struct {
			Plan struct {
				Target string `json:"target"`
			} `json:"plan"`
		}
		// A run whose first event is torn never began.
		if json.NewDecoder(file).Decode(&started) == nil && started.Plan.Target != "" {
			targets = append(targets, started.Plan.Target)
		}
		_ = file.Close()
	}
	slices.Sort(targets)
	return slices.Compact(targets), err
}

// trailers returns the run and the worker that a task commit's message names.
func trailers(message string) (runID, workerID string) {
	for line := range strings.Lines(message) {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "Orch-Run":
			runID = strings.TrimSpace(value)
		case "Orch-Worker":
			workerID = strings.TrimSpace(value)
		}
	}
	return runID, workerID
}
