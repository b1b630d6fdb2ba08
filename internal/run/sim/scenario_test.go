package sim

import (
	"math/rand/v2"
	"strconv"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
)

// habit is how a simulated worker behaves. It is the worker's goal.
type habit = string

const (
	good         habit = "good"
	strays       habit = "strays"        // also writes a file out of scope
	collides     habit = "collides"      // appends to the one shared file
	breaks       habit = "breaks"        // writes what validate refuses
	fails        habit = "fails"         // exits 1
	failsOnce    habit = "fails-once"    // fails its verification until it has had feedback
	sloppy       habit = "sloppy"        // is refused by its reviewer until it has had feedback
	rough        habit = "rough"         // is sent back by the final review until it has had feedback
	asks         habit = "asks"          // asks a question before it works
	editsCheck   habit = "edits-check"   // changes the script that validate runs
	slips        habit = "slips"         // writes what validate refuses until it has had feedback
	needsMending habit = "needs-mending" // writes what validate refuses without the work of one that mends
	mends        habit = "mends"
)

// The paths that are no worker's own.
const (
	sharedFile = "shared"
	checkFile  = "check"
	reportFile = "report"
)

// rates say how often each kind of trouble comes, where it can.
type rates struct {
	kill, interrupt, effectFails, diskFails, checkFlakes, outage, person float64
}

// drawRates leaves out some kinds altogether, since one kind of trouble can hide another.
func drawRates(r *rand.Rand) rates {
	draw := func(most float64) float64 { return float64(r.IntN(2)) * r.Float64() * most }
	return rates{
		kill: draw(0.03), interrupt: draw(0.05), effectFails: draw(0.05), diskFails: draw(0.02),
		checkFlakes: draw(0.2), outage: draw(0.1), person: r.Float64() * 0.3,
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

func planOf(workers ...plan.Worker) *plan.Plan {
	return &plan.Plan{
		Target: "main", BranchPrefix: "orch", Validate: []string{"test"}, Workers: workers,
		Budgets:      plan.Budgets{MaxBuilders: 3, MaxSubagents: 5},
		BarrierRules: plan.BarrierRules{OnFailure: plan.FailureDegrade},
		Merge:        plan.Merge{Policy: plan.PolicyConflictMatrix, History: plan.HistoryMerge},
	}
}

func builder(id string, does habit) plan.Worker {
	return plan.Worker{
		ID: id, Archetype: archetypes.Builder, Goal: does, Run: "script", MaxAttempts: 1,
		AllowedArtifacts: []string{id, sharedFile, checkFile},
	}
}

func builders(n int) []plan.Worker {
	var workers []plan.Worker
	for i := range n {
		workers = append(workers, builder("w"+strconv.Itoa(i), good))
	}
	return workers
}

func drawWorker(r *rand.Rand, id string, kind archetypes.Archetype, earlier []plan.Worker) plan.Worker {
	w := builder(id, pick(r, good, good, good, good, good, failsOnce, asks, collides))
	w.Archetype, w.MaxAttempts, w.Approval = kind, 1+r.IntN(3), oneIn(r, 15)
	if kind == archetypes.Builder && oneIn(r, 2) {
		w.Goal = pick(r, strays, collides, collides, breaks, slips, fails, sloppy, rough, editsCheck)
	}
	switch {
	case kind == archetypes.Builder && oneIn(r, 6):
		w.Run, w.Branch = "", "by-hand/"+id
	case oneIn(r, 2):
		w.Run, w.Agent = "", pick(r, "agent", talker)
	}
	if kind.Writes() {
		w.Verification = pick(r, nil, nil, []string{"verify"}, []string{"verify"}, []string{"test"})
		w.Review = pick(r, nil, nil, nil, []string{"code"}, []string{plan.HumanReview}, []string{"lint", plan.HumanReview})
	}
	for _, other := range earlier {
		if w.Branch == "" && !kind.Phase().Before(other.Archetype.Phase()) && oneIn(r, 4) {
			w.DependsOn = append(w.DependsOn, other.ID)
		}
	}
	return w
}

func drawPlan(r *rand.Rand) *plan.Plan {
	var workers []plan.Worker
	add := func(kind archetypes.Archetype, count int) {
		for range count {
			workers = append(workers, drawWorker(r, "w"+strconv.Itoa(len(workers)), kind, workers))
		}
	}
	add(archetypes.Explorer, r.IntN(5)/4)
	add(archetypes.Builder, 1+r.IntN(pick(r, 3, 3, 7)))
	add(archetypes.Validator, r.IntN(5)/4)
	add(archetypes.Synthesizer, r.IntN(7)/3)
	r.Shuffle(len(workers), func(i, j int) { workers[i], workers[j] = workers[j], workers[i] })

	p := planOf(drawCandidates(r, workers)...)
	p.Budgets = plan.Budgets{MaxBuilders: 1 + r.IntN(4), MaxSubagents: 1 + r.IntN(5), MaxChecks: pick(r, 1, 1, 2, 4), MaxCostUSD: pick(r, 0, 0, 0, 0, 2.0)}
	p.BarrierRules = plan.BarrierRules{OnFailure: pick(r, plan.FailureDegrade, plan.FailureRetry), MinSuccessRatio: r.Float64() / 2}
	p.Merge = plan.Merge{
		History:         pick(r, plan.HistoryMerge, plan.HistoryLinear),
		Policy:          pick(r, plan.PolicyConflictMatrix, plan.PolicyConflictMatrix, plan.PolicyConsensus, plan.PolicyAdjudication),
		Agent:           pick(r, "agent", ""),
		OutputArtifacts: pick(r, nil, nil, nil, []string{reportFile}),
	}
	p.Reviewers = map[string]plan.Reviewer{"lint": {Run: "lint"}}
	p.FinalReview.Reviewer = pick(r, nil, nil, []string{"final"})
	p.Flaky = pick(r, nil, nil, p.Validate)
	p.ControllerRuntime, p.Notify = pick(r, "", "agent"), pick(r, "", "notify")
	p.Land, p.Remote.Git = pick(r, plan.LandLocal, plan.LandLocal, plan.LandLocal, plan.LandPR), pick(r, "", "", "", "remote")
	p.PullRequest.Stack = p.Land == plan.LandPR && oneIn(r, 2)
	p.Merge.Settle = pick(r, "", "", plan.SettleOff)
	p.Merge.Regenerate = pick(r, nil, nil, nil, []plan.Regenerate{{Paths: []string{sharedFile}, Run: "generate"}})
	if oneIn(r, 10) {
		p.RequiredOutputs = []string{workers[0].ID}
	}
	return p
}
