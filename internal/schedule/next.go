package schedule

import (
	"fmt"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// Goal is how far a run is to go.
type Goal struct {
	Through archetypes.Phase
	Land    bool
	// AsShown lands only the code that the person was shown when the run last stopped.
	AsShown bool
}

// Step is what should happen next.
//
// If it has Decisions, record and apply them, start the jobs among them, and
// ask again. Otherwise start those Effects that are not under way, and wait
// for a fact. An effect is asked for until its fact has been applied.
type Step struct {
	Decisions []Fact
	Effects   []Effect
}

// Effect is a quick act on the repository that is safe to repeat.
type Effect interface{ effect() }

// MergeBranch asks for a merge in the object store. Its fact is [Merged].
type MergeBranch struct {
	Worker string
	Key    MergeKey
	// Resolution is the finished Resolve job whose tree is to be the result.
	Resolution job.ID
}

// Publish asks to point the integration branch at Commit. Its fact is [Published].
type Publish struct{ Commit string }

// Land asks to bring the merged result to the target. Its fact is [Landed],
// [Proposed], [Rebased] or [Halted].
type Land struct{ Head Snapshot }

// Cancel asks to stop a job. Its fact is [JobFinished].
type Cancel struct{ Job job.ID }

func (MergeBranch) effect() {}
func (Publish) effect()     {}
func (Land) effect()        {}
func (Cancel) effect()      {}

// Next works out the next step towards goal. It derives everything from the
// facts, so a run resumes from any prefix of its journal.
func (s *State) Next(goal Goal) Step {
	if s.Status != StatusRunning {
		return Step{}
	}
	p := pass{State: s, phase: s.Phase}
	for _, j := range s.running {
		if j.abandoned || s.halt != nil {
			p.want(Cancel{j.ID})
		}
	}
	if s.halt != nil {
		p.stop = Stopped(*s.halt)
	} else if !p.invalidate() {
		p.advance(goal)
	}

	if len(p.Decisions) == 0 && len(p.Effects) == 0 && len(s.running) == 0 {
		if p.stop.Status == "" {
			p.stop = Stopped{Status: StatusWaiting, Detail: p.waitingFor()}
		}
		p.decide(p.stop)
	}
	if p.phase != s.Phase {
		p.Decisions = slices.Insert(p.Decisions, 0, Fact(PhaseEntered{p.phase}))
	}
	if len(p.Decisions) > 0 {
		p.Effects = nil
	}
	return p.Step
}

// pass is one walk through the run's pipeline, which ends at the first
// decision, or where nothing more is known. Its methods that return a bool
// report whether the walk may go on.
type pass struct {
	*State
	Step
	phase archetypes.Phase
	// stop is how the run ends once nothing is under way.
	stop Stopped
}

func (p *pass) decide(facts ...Fact) { p.Decisions = append(p.Decisions, facts...) }

func (p *pass) decided() bool { return len(p.Decisions) > 0 }

func (p *pass) want(effect Effect) {
	if !slices.Contains(p.Effects, effect) {
		p.Effects = append(p.Effects, effect)
	}
}

func (p *pass) block(format string, args ...any) bool {
	p.stop = Stopped{Status: StatusBlocked, Detail: fmt.Sprintf(format, args...)}
	return false
}

func (p *pass) advance(goal Goal) {
	c := chain{{Snapshot: p.Base}}
	through := p.runPhases(goal, &c)
	// While builders work, the branch would move with every merge, for nobody.
	building := !archetypes.Build.Before(p.phase) && (len(p.running) > 0 || len(p.Effects) > 0)
	if head := c.head().Commit; head != p.Integration && !building && (len(c) > 1 || p.Integration != "") {
		p.want(Publish{head})
	}
	if !through || len(p.Effects) > 0 || len(p.running) > 0 {
		return
	}
	if ids := p.unshown(c); goal.AsShown && len(ids) > 0 {
		p.stop = Stopped{Status: StatusWaiting, Detail: "the work of " + abridge(ids) + withheld}
		return
	}
	p.want(Land{c.head().Snapshot})
}

func (p *pass) runPhases(goal Goal, c *chain) bool {
	for _, kind := range archetypes.All() {
		p.phase = kind.Phase()
		if !p.runPhase(kind, c) {
			return false
		}
		if p.phase == goal.Through && !goal.Land {
			p.stop = Stopped{Status: StatusPaused}
			return false
		}
	}
	return true
}

func (p *pass) runPhase(kind archetypes.Archetype, c *chain) bool {
	switch kind {
	case archetypes.Validator:
		return p.validate(*c) && p.runWorkers(kind, c)
	case archetypes.Synthesizer:
		return p.runWorkers(kind, c) && p.validate(*c) && p.finalReview(*c)
	default:
		return p.runWorkers(kind, c)
	}
}

// runWorkers takes one phase's workers to its barrier, and adds the writers
// among them to the chain.
func (p *pass) runWorkers(kind archetypes.Archetype, c *chain) bool {
	workers := p.inPhase(kind)
	before := *c
	if p.invalidateReaders(workers, before) {
		return false
	}
	var stuck *Worker
	if kind.Writes() {
		stuck = p.extend(c, workers)
	}
	settled := stuck == nil
	for _, w := range workers {
		if p.decided() {
			return false
		}
		settled = settled && w.settled()
		p.tend(w, position{before: before, chain: *c, next: w == stuck})
	}
	return settled && !p.decided() && p.barrier(kind.Phase(), workers)
}

func (s *State) inPhase(kind archetypes.Archetype) []*Worker {
	first := slices.IndexFunc(s.order, func(w *Worker) bool { return w.Spec.Archetype == kind })
	if first < 0 {
		return nil
	}
	end := first
	for end < len(s.order) && s.order[end].Spec.Archetype == kind {
		end++
	}
	return s.order[first:end]
}

func (p *pass) barrier(phase archetypes.Phase, workers []*Worker) bool {
	if len(workers) == 0 {
		return true
	}
	var lost []string
	for _, w := range workers {
		if w.lost() {
			lost = append(lost, w.ID)
		}
	}
	judged := BarrierJudged{Phase: phase, Verdict: BarrierOK, Passed: len(workers) - len(lost), Total: len(workers)}
	rule := ""
	switch rules := p.Plan.BarrierRules; {
	case len(lost) == 0:
	case !phase.Before(archetypes.Validate):
		rule = "every worker of this phase must"
	case rules.OnFailure == plan.FailureBlock:
		rule = "barrier_rules.on_failure is block"
	case float64(judged.Passed)/float64(judged.Total) < rules.MinSuccessRatio:
		rule = fmt.Sprintf("barrier_rules.min_success_ratio is %g", rules.MinSuccessRatio)
	default:
		judged.Verdict = BarrierDegraded
	}
	if rule != "" {
		judged.Verdict = BarrierBlocked
	}
	if p.Barriers[phase] != judged {
		p.decide(judged)
		return false
	}
	return rule == "" || p.block("%d of %d workers passed the %s phase, and %s; not passed: %s",
		judged.Passed, judged.Total, phase, rule, abridge(lost))
}

func (s *State) waitingFor() string {
	var ids []string
	for _, w := range s.Workers {
		if w.Status == WorkerBlocked {
			ids = append(ids, w.ID)
		}
	}
	return "waiting for a person: " + abridge(ids)
}

// abridge joins the first few names, and counts the rest.
func abridge(names []string) string { return text.List(names, 5) }
