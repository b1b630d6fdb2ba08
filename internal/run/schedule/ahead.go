package schedule

import (
	"slices"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
)

// While builders still work, an idle check slot searches what has finished for
// culprits. It only finds suspects: work that is still to come may mend what they
// break, so nobody is refused before the whole result has failed.

// Patience is how long no job must have ended before the run checks ahead. Builders
// that finish closer together than that share one check.
const Patience = 5 * time.Second

// Timer asks to be told after [Patience]. It keeps no run going. Its fact is [TimeUp].
type Timer struct{ Ended int }

func (Timer) effect()     {}
func (Timer) background() {}

// TimeUp is a [Timer] having run out.
type TimeUp Timer

func (f TimeUp) apply(s *State, _ time.Time) error {
	s.process.quietUntil = max(s.process.quietUntil, f.Ended+1)
	return nil
}

// Suspected is a task's Commit turning a part of the result, merged on Base, red.
type Suspected struct {
	Worker string `json:"worker"`
	Commit string `json:"commit"`
	Base   string `json:"base"`
	// Tree is the one that failed.
	Tree string `json:"tree"`
}

func (f Suspected) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (Suspected) change(*Task) {}

// suspicion returns the failed validation that t's accepted work is suspected of, or nil.
func (s *State) suspicion(t *Task) *Job {
	f := latest[Suspected](t.history)
	if failure := s.Validation(f.Tree); f.Commit == t.output() && f.Base == s.Base.Commit && failure.ended(job.Failed) {
		return failure
	}
	return nil
}

// checkAhead takes the search a step on, if the builders keep the run waiting.
func (p *pass) checkAhead() {
	last := p.process.Invoked.lastPhase()
	working := slices.ContainsFunc(p.running, func(j *Job) bool { return j.Kind != job.Validate && !j.Spare })
	if len(p.Plan.Validate) == 0 || !working || p.decided() || last != "" && last.Before(archetypes.Validate) {
		return
	}
	if p.process.quietUntil <= p.process.ended {
		p.want(Timer{p.process.ended})
		return
	}
	c, whole := p.finishedPart()
	if !whole {
		return
	}
	p.startSpares(c)
	if p.decided() || len(c) == 1 {
		return
	}
	if found := p.search(c, PurposeAhead); found > 0 {
		t := c[found].task
		p.decide(Suspected{Worker: t.ID, Commit: t.output(), Base: p.Base.Commit, Tree: c[found].Tree})
	}
}

// finishedPart merges the accepted builders, less the suspects, those that do not
// merge cleanly, and whatever was built on either. It reports whether it has them all.
func (p *pass) finishedPart() (c chain, whole bool) {
	c = chain{{Snapshot: p.Base}}
	present := map[string]bool{}
	for _, t := range p.inPhase(archetypes.Builder) {
		switch {
		case !t.merges() || p.suspicion(t) != nil:
			continue
		case t.Landed() || len(t.Result().Files) == 0:
			present[t.ID] = true
			continue
		case slices.ContainsFunc(t.inputs(), func(input Input) bool { return !present[input.Worker] }):
			continue
		}
		m := p.merged(t, p.linkKey(t, c))
		if m == nil {
			return c, false
		}
		if m.Clean() {
			c, present[t.ID] = append(c, m.link(t)), true
		}
	}
	return c, true
}

// refuseSuspects ejects the suspects in c, whose head has failed, and reports whether there are any.
func (p *pass) refuseSuspects(c chain) bool {
	var refusals []Refused
	for _, t := range c.tasks() {
		if failure := p.suspicion(t); failure != nil {
			refusals = append(refusals, p.ejection(t, failure))
		}
	}
	p.refuseAll(refusals)
	return len(refusals) > 0
}
