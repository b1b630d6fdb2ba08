package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// Step is what should happen next.
//
// If it has Decisions, record them and ask again. Otherwise perform the Effects.
// An effect is asked for until its fact has been applied.
type Step struct {
	Decisions []Fact
	Effects   []Effect
}

// Next works out the next step. It derives everything from the facts, so a run
// resumes from any prefix of its journal.
func (s *State) Next() Step {
	p := pass{State: s, phase: s.Phase}
	if p.takeUp() {
		if s.Status == StatusRunning {
			p.proceed()
		}
		p.tendQueue()
		p.notify()
	}
	if p.phase != s.Phase {
		p.Decisions = slices.Insert(p.Decisions, 0, Fact(PhaseEntered{p.phase}))
	}
	if p.decided() {
		p.Effects = nil
	}
	return p.Step
}

// proceed takes a running run a step on, and stops it once nothing is left to do.
func (p *pass) proceed() {
	switch interrupted := p.process.interrupted; {
	case p.halt != nil && p.Landing.inBatch():
		p.leaveBatch()
	case p.halt != nil:
		p.withdrawLanding()
		p.stop = Stopped{Status: p.halt.Status, Detail: p.halt.Detail}
	case interrupted != nil:
		p.decide(Halted{Status: StatusInterrupted, Detail: interrupted.Detail})
	case p.Landing != nil:
		p.finishLanding()
	case p.catchUp() && !p.holdAttached() && !p.sendBackUntold() && !p.invalidate() && !p.choose():
		p.advance()
	}
	for _, j := range p.running {
		p.want(RunJob{j.ID})
		if p.mustStop(j) || p.outranked(j) || p.halt != nil {
			p.cancel(j)
		}
	}
	p.passOnMessages()
	p.watchDrafts()
	if p.idle() {
		p.decide(cmp.Or(p.stop, Stopped{Status: StatusWaiting, Detail: p.waitingFor()}))
	}
}

// notify tells the person of a task that waits while others go on, and of the run's end.
func (p *pass) notify() {
	due := p.Status != StatusRunning || len(p.running) > 0
	if p.process.Growing && p.Status == StatusPaused || p.process.WindDown || p.Plan.Notify == "" {
		return
	}
	if due && p.process.news > p.process.notified {
		p.want(Notify{News: p.process.news})
	}
}

// pass is one walk through the run's pipeline, which ends at the first
// decision, or where nothing more is known. Its methods that return a bool
// report whether the walk may go on.
type pass struct {
	*State
	Step
	phase archetypes.Phase
	// started counts the jobs among the decisions.
	started int
	// offered says that the walk has come as far as the queue.
	offered bool
	// stop is how the run ends once nothing is under way.
	stop Stopped
}

func (p *pass) decide(facts ...Fact) { p.Decisions = append(p.Decisions, facts...) }

func (p *pass) decided() bool { return len(p.Decisions) > 0 }

// idle reports whether nothing is decided, asked for or under way.
func (p *pass) idle() bool { return !p.decided() && len(p.Effects) == 0 && len(p.running) == 0 }

// note tells the person something, once.
func (p *pass) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.decide(Noted{note})
	}
}

func (p *pass) want(effect Effect) {
	if !slices.Contains(p.Effects, effect) {
		p.Effects = append(p.Effects, effect)
	}
}

// cancel stops a job. One that has yet to be run is run first, so that it ends.
func (p *pass) cancel(j *Job) {
	p.want(RunJob{j.ID})
	p.want(CancelJob{j.ID})
}

func (p *pass) block(format string, args ...any) bool {
	p.stop = Stopped{Status: StatusBlocked, Detail: fmt.Sprintf(format, args...)}
	return false
}

func (p *pass) advance() {
	c := chain{{Snapshot: p.Base}}
	through := p.runPhases(&c)
	if through {
		p.cancelChecks(nil)
	} else if p.phase == archetypes.Build {
		p.checkAhead()
	}
	// While builders work, the branch would move with every merge, for nobody.
	building := !archetypes.Build.Before(p.phase) && (len(p.running) > 0 || len(p.Effects) > 0)
	if head := c.head().Commit; head != p.Integration && !building && !p.decided() && (len(c) > 1 || p.Integration != "") {
		p.publish(head)
	}
	if through && p.idle() {
		p.land(c)
	}
}

func (p *pass) runPhases(c *chain) bool {
	for _, kind := range archetypes.All() {
		p.phase = kind.Phase()
		if !p.runPhase(kind, c) {
			return false
		}
		if p.phase == p.process.Invoked.lastPhase() {
			p.stop = Stopped{Status: StatusPaused}
			return false
		}
	}
	return true
}

func (p *pass) runPhase(kind archetypes.Archetype, c *chain) bool {
	switch kind {
	case archetypes.Validator:
		return p.validateInTurn(c) && p.verifyOnTarget(*c) && p.runTasks(kind, c)
	case archetypes.Synthesizer:
		return p.runTasks(kind, c) && p.validateInTurn(c) && p.verifyOnTarget(*c) && p.finalReview(*c) && p.checkStacks(*c)
	default:
		return p.runTasks(kind, c)
	}
}

// runTasks takes one phase's workers to its barrier, and adds the writers
// among them to the chain.
func (p *pass) runTasks(kind archetypes.Archetype, c *chain) bool {
	tasks := p.inPhase(kind)
	before := *c
	if p.invalidateReaders(tasks, before) {
		return false
	}
	var stuck *Task
	if kind.Writes() {
		stuck = p.extend(c, tasks)
	}
	settled := stuck == nil
	for _, t := range tasks {
		if p.decided() {
			return false
		}
		settled = settled && t.settled()
		next := t == stuck || stuck != nil && t.competes() && t.Group == stuck.Group // the chain waits for all candidates
		p.advanceTask(t, position{before: before, chain: *c, next: next})
	}
	return settled && !p.decided() && p.barrier(kind.Phase(), oneOfEach(tasks))
}

func (s *State) inPhase(kind archetypes.Archetype) []*Task { return s.byKind[kind] }

func (p *pass) barrier(phase archetypes.Phase, tasks []*Task) bool {
	if len(tasks) == 0 {
		return true
	}
	lost := text.Each(where(tasks, (*Task).lost), (*Task).name)
	judged := BarrierJudged{Phase: phase, Verdict: BarrierOK, Passed: len(tasks) - len(lost), Total: len(tasks)}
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
	if rule != "" && judged.Passed == 0 {
		return p.block("not passed: %s", abridge(lost))
	}
	return rule == "" || p.block("%d of %d workers passed the %s phase, and %s; not passed: %s",
		judged.Passed, judged.Total, phase, rule, abridge(lost))
}

func (s *State) waitingFor() string {
	picks := text.Each(where(s.Groups, (*Group).AwaitsPick), func(g *Group) string { return "a pick for " + g.ID })
	return "waiting for a person: " + abridge(append(idsOf(where(s.Tasks, (*Task).blocked)), picks...))
}

// abridge joins the first few names, and counts the rest.
func abridge(names []string) string { return text.List(names, 5) }
