package engine

import (
	"errors"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

var errFull = errors.New("the disk is full")

// idleWorld is the journal and the world of a run whose one job does nothing.
type idleWorld struct {
	t     *testing.T
	state schedule.State
	inbox []schedule.Request
	jobs  []schedule.RunJob
	// full keeps a decision to start a job from becoming durable.
	full bool
}

func newIdleWorld(t *testing.T, history ...schedule.Fact) *idleWorld {
	t.Helper()
	w := &idleWorld{t: t}
	started := schedule.Started{Base: schedule.Snapshot{Commit: "base"}, Plan: &plan.Plan{
		Budgets: plan.Budgets{MaxBuilders: 1, MaxSubagents: 1},
		Workers: []plan.Worker{{ID: "a", Archetype: archetypes.Builder, Run: "true"}},
	}}
	if err := w.Record(append([]schedule.Fact{started}, history...)...); err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *idleWorld) Record(facts ...schedule.Fact) (err error) {
	for _, fact := range facts {
		err = errors.Join(err, w.state.Apply(schedule.Event{Fact: fact}))
	}
	return err
}

func (w *idleWorld) Sync() error {
	if w.full && len(w.state.Jobs) > 0 {
		return errFull
	}
	return nil
}

func (w *idleWorld) Perform(effect schedule.Effect) ([]schedule.Fact, error) {
	switch effect.(type) {
	case schedule.CompareTarget:
		return []schedule.Fact{schedule.TargetCompared{}}, nil
	case schedule.Recover:
		return []schedule.Fact{schedule.Recovered{}}, nil
	case schedule.FindPruned:
		return []schedule.Fact{schedule.PrunedFound{}}, nil
	case schedule.Survey:
		return []schedule.Fact{schedule.Surveyed{}}, nil
	}
	w.t.Fatalf("%T is performed, after these jobs were started: %v", effect, w.jobs)
	return nil, nil
}

func (w *idleWorld) Start(effect schedule.Background) {
	w.jobs = append(w.jobs, effect.(schedule.RunJob))
}

func (w *idleWorld) Wait() []Outcome {
	last := w.jobs[len(w.jobs)-1]
	return []Outcome{{Ended: last, Fact: schedule.JobFinished{Job: last.Job, Result: job.Result{Outcome: job.Failed}}}}
}

func (w *idleWorld) Requests(take func(schedule.Request) error) (err error) {
	for ; len(w.inbox) > 0 && err == nil; w.inbox = w.inbox[1:] {
		err = take(w.inbox[0])
	}
	return err
}

func TestAJobThatNeverBeganIsNotCancelled(t *testing.T) {
	w := newIdleWorld(t)
	w.full = true
	if err := Run(&w.state, w, w, schedule.Asked{Target: "base"}); !errors.Is(err, errFull) || len(w.jobs) > 0 {
		t.Errorf("got %v and the jobs %v, want %v and none", err, w.jobs, errFull)
	}
}

func TestAWaitingAbortKeepsTheRunFromResuming(t *testing.T) {
	for name, history := range map[string][]schedule.Fact{
		"killed":  nil,
		"stopped": {schedule.Stopped{Status: schedule.StatusInterrupted}},
		"halting": {schedule.Halted{Status: schedule.StatusInterrupted}},
	} {
		w := newIdleWorld(t, history...)
		w.inbox = []schedule.Request{schedule.Abort{}}
		err := Run(&w.state, w, w, schedule.Asked{Resume: true, Retry: true, Target: "base"})
		if err != nil || w.state.Status != schedule.StatusAborted || len(w.jobs) > 0 {
			t.Errorf("%s: got %v, the status %s and the jobs %v, want an aborted run", name, err, w.state.Status, w.jobs)
		}
	}
}
