package schedule_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/schedule"
)

// files is a tree in the model world. The scheduler sees only ids, so a map
// serves for git here; the phases package checks the same on real repositories.
type files map[string]string

// habit is what a model worker does. It is the worker's `run`.
type habit = string

const (
	good      habit = "good"
	strays    habit = "strays"     // also writes a forbidden file
	collides  habit = "collides"   // appends to the one shared file
	breaks    habit = "breaks"     // writes what validate refuses
	failsOnce habit = "fails-once" // exits 1 until it has had feedback
	fails     habit = "fails"
)

// world plays the driver, the executor and git around a real State.
type world struct {
	t       testing.TB
	order   *rand.Rand // decides what finishes next
	state   *schedule.State
	events  []schedule.Event
	commits map[string]files
	// pending finishes what is under way.
	pending []func()
	merging map[schedule.MergeBranch]bool

	target      string
	validated   map[string]bool // trees that were green
	validations int
	// flaky is how many validations fail for no reason.
	flaky int
}

var everything = schedule.Goal{Through: archetypes.Synthesize, Land: true}

func newWorld(t testing.TB, p *plan.Plan, base files, seed uint64) *world {
	t.Helper()
	w := &world{
		t: t, order: rand.New(rand.NewPCG(seed, 1)), state: &schedule.State{},
		commits: map[string]files{}, merging: map[schedule.MergeBranch]bool{}, validated: map[string]bool{},
	}
	start := w.commit(base)
	w.target = start.Commit
	w.record(schedule.Started{Version: 1, Run: "r", Base: start, Plan: p})
	return w
}

func (w *world) commit(tree files, parents ...string) schedule.Snapshot {
	id := func(content string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(content))) }
	snapshot := schedule.Snapshot{Tree: id(fmt.Sprint(tree)), Commit: id(fmt.Sprint(tree, parents))}
	w.commits[snapshot.Commit] = tree
	return snapshot
}

func (w *world) landed() files { return w.commits[w.target] }

func (w *world) record(fact schedule.Fact) {
	w.t.Helper()
	event := schedule.Event{Time: time.Unix(int64(len(w.events)+1), 0).UTC(), Fact: fact}
	if err := w.state.Apply(event); err != nil {
		w.t.Fatalf("apply %#v: %v", fact, err)
	}
	if w.events = append(w.events, event); len(w.events) > 20_000 {
		w.t.Fatal("the run does not end")
	}
	if started, ok := fact.(schedule.JobStarted); ok {
		w.checkLimits()
		j := w.state.Describe(started.ID)
		w.pending = append(w.pending, func() { w.record(schedule.JobFinished{Job: j.ID, Result: w.execute(j)}) })
	}
}

func (w *world) checkLimits() {
	writers := 0
	for _, j := range w.state.Running() {
		if j.Kind == job.Work && w.state.Worker(j.Worker).Spec.Archetype.Writes() {
			writers++
		}
	}
	if budgets, all := w.state.Plan.Budgets, len(w.state.Running()); writers > budgets.MaxBuilders || all > budgets.MaxSubagents {
		w.t.Fatalf("%d writers and %d jobs at once, under %+v", writers, all, budgets)
	}
}

func (w *world) run() *world {
	for w.state.Status == schedule.StatusRunning {
		step := w.state.Next(everything)
		for _, fact := range step.Decisions {
			w.record(fact)
		}
		for _, effect := range step.Effects {
			w.perform(effect)
		}
		if len(step.Decisions) == 0 && len(w.pending) > 0 {
			i := w.order.IntN(len(w.pending))
			finish := w.pending[i]
			w.pending = slices.Delete(w.pending, i, i+1)
			finish()
		} else if len(step.Decisions)+len(step.Effects) == 0 {
			w.t.Fatal("the run is stuck")
		}
	}
	return w
}

// resumedAt is the world after a crash that left the first n events.
func (w *world) resumedAt(n int) *world {
	again := *w
	again.state, again.events, again.pending = &schedule.State{}, slices.Clone(w.events[:n]), nil
	again.merging = map[schedule.MergeBranch]bool{}
	for _, event := range again.events {
		if err := again.state.Apply(event); err != nil {
			w.t.Fatal(err)
		}
	}
	again.target = again.state.Base.Commit
	for _, j := range again.state.Running() {
		again.record(schedule.JobFinished{Job: j.ID, Result: job.Result{Outcome: job.Interrupted}})
	}
	again.record(again.state.Resume(true))
	return &again
}

func (w *world) perform(effect schedule.Effect) {
	switch effect := effect.(type) {
	case schedule.MergeBranch:
		if !w.merging[effect] {
			w.merging[effect] = true
			base := w.state.Worker(effect.Worker).Result().Base
			w.pending = append(w.pending, func() {
				delete(w.merging, effect)
				w.record(w.merge(effect, base))
			})
		}
	case schedule.Publish:
		w.record(schedule.Published(effect))
	case schedule.Land:
		w.land(effect.Head)
	case schedule.Cancel: // a job may finish before it hears of this
	}
}

func (w *world) land(head schedule.Snapshot) {
	if w.target != w.state.Base.Commit {
		moved := w.commit(w.landed())
		w.record(schedule.Rebased{Base: schedule.Snapshot{Commit: w.target, Tree: moved.Tree}})
		return
	}
	landing := schedule.Landing{From: w.target, To: head, Validated: head.Tree}
	accepted, _ := w.state.Accepted()
	for _, worker := range accepted {
		landing.Workers = append(landing.Workers, worker.ID)
	}
	if len(accepted) > 0 && !w.validated[head.Tree] {
		w.t.Fatalf("landing a tree that was not validated: %v", w.commits[head.Commit])
	}
	w.target = head.Commit
	w.record(schedule.Landed{Landing: landing})
}

func (w *world) merge(effect schedule.MergeBranch, base string) schedule.Merged {
	merged := schedule.Merged{Worker: effect.Worker, Key: effect.Key}
	before, result := w.commits[base], maps.Clone(w.commits[effect.Key.Onto])
	for path, theirs := range w.commits[effect.Key.Commit] {
		switch ours := result[path]; {
		case theirs == before[path], theirs == ours:
		case ours == before[path]:
			result[path] = theirs
		default:
			merged.Conflicts = append(merged.Conflicts, schedule.Conflict{Path: path, Kind: "content"})
		}
	}
	merged.Result = w.commit(result, effect.Key.Onto, effect.Key.Commit)
	return merged
}

func (w *world) execute(j job.Job) job.Result {
	tree := maps.Clone(w.commits[j.Start])
	if j.Kind == job.Validate {
		return w.validate(tree)
	}
	id, does := j.Worker.ID, j.Worker.Run
	if does == fails || does == failsOnce && len(j.Briefing.Previous) == 0 {
		return job.Result{Outcome: job.Failed, Reason: job.ReasonExit, Detail: "exit 1"}
	}
	if !j.Worker.Archetype.Writes() {
		return job.Result{Outcome: job.Passed}
	}
	// A worker's file says what it saw, so a wrong start shows in the landed tree.
	tree[id] = does + " saw " + strings.Join(slices.Sorted(maps.Keys(tree)), ",")
	result := job.Result{Outcome: job.Passed, Base: j.Start, Files: []job.FileChange{{Path: id, Status: "A"}}}
	switch does {
	case strays:
		tree["forbidden"] = id
		result.Outcome, result.Reason = job.Failed, job.ReasonScope
	case collides:
		tree["shared"] += id
		result.Files = append(result.Files, job.FileChange{Path: "shared", Status: "M"})
	}
	made := w.commit(tree, j.Start, string(j.ID))
	result.Commit, result.Tree = made.Commit, made.Tree
	return result
}

func (w *world) validate(tree files) job.Result {
	w.validations++
	red := w.validations <= w.flaky
	for _, content := range tree {
		red = red || strings.HasPrefix(content, breaks)
	}
	if red {
		return job.Result{Outcome: job.Failed, Reason: job.ReasonValidation, Detail: "red", Checks: []job.CheckResult{{Command: "test", ExitCode: 1}}}
	}
	w.validated[w.commit(tree).Tree] = true
	return job.Result{Outcome: job.Passed}
}

func planOf(workers ...plan.Worker) *plan.Plan {
	return &plan.Plan{
		Target: "main", BranchPrefix: "orch", Validate: []string{"test"}, Workers: workers,
		Budgets:      plan.Budgets{MaxBuilders: 3, MaxSubagents: 5},
		BarrierRules: plan.BarrierRules{OnFailure: plan.FailureDegrade},
		Merge:        plan.Merge{Policy: plan.PolicyConflictMatrix, History: plan.HistoryMerge},
	}
}

func builder(id string, does habit, dependsOn ...string) plan.Worker {
	return plan.Worker{ID: id, Archetype: archetypes.Builder, Run: does, MaxAttempts: 1, DependsOn: dependsOn}
}

func builders(n int) []plan.Worker {
	var workers []plan.Worker
	for i := range n {
		workers = append(workers, builder(fmt.Sprintf("w%02d", i), good))
	}
	return workers
}

func randomPlan(seed uint64) *plan.Plan {
	r := rand.New(rand.NewPCG(seed, 2))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	var workers []plan.Worker
	add := func(kind archetypes.Archetype, count int, habits ...habit) {
		for range count {
			w := builder(fmt.Sprintf("w%02d", len(workers)), pick(habits...))
			w.Archetype, w.MaxAttempts = kind, 1+r.IntN(3)
			for _, earlier := range workers {
				if kind == archetypes.Builder && r.IntN(5) == 0 || earlier.Archetype == kind && r.IntN(8) == 0 {
					w.DependsOn = append(w.DependsOn, earlier.ID)
				}
			}
			workers = append(workers, w)
		}
	}
	add(archetypes.Explorer, r.IntN(3), good, good, good, failsOnce)
	add(archetypes.Builder, 1+r.IntN(10), good, good, good, good, strays, collides, collides, breaks, failsOnce, fails)
	add(archetypes.Validator, r.IntN(2), good)
	add(archetypes.Synthesizer, r.IntN(3), good, good, good, collides)
	r.Shuffle(len(workers), func(i, j int) { workers[i], workers[j] = workers[j], workers[i] })

	p := planOf(workers...)
	p.Budgets = plan.Budgets{MaxBuilders: 1 + r.IntN(4), MaxSubagents: 1 + r.IntN(5)}
	p.BarrierRules = plan.BarrierRules{OnFailure: plan.OnFailure(pick("degrade", "retry")), MinSuccessRatio: r.Float64() / 2}
	p.Merge.History = plan.History(pick("merge", "linear"))
	if r.IntN(4) == 0 {
		p.Merge.Policy = plan.PolicyConsensus
	}
	return p
}
