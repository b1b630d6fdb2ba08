package schedule

import (
	"slices"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// chain is the base, and then the result of merging each accepted worker in
// turn. Its order comes from the plan alone, which is why the final tree does
// not depend on who finishes first.
type chain []link

type link struct {
	Snapshot
	task *Task // nil for the base
	// merge is nil for the base, and for a task that wrote nothing.
	merge *Merge
}

// rebased reports whether a copy of the task's commit was merged.
func (l link) rebased() bool { return l.merge != nil && l.merge.Key.Rebase }

func (c chain) head() link { return c[len(c)-1] }

func (c chain) inputs() []Input {
	var inputs []Input
	for _, l := range c[1:] {
		inputs = append(inputs, Input{Worker: l.task.ID, Commit: l.task.output()})
	}
	return inputs
}

func (c chain) index(t *Task) int {
	return slices.IndexFunc(c, func(l link) bool { return l.task == t })
}

// extend merges workers onto the chain as far as is possible now, and returns
// the one at which it is stuck, or nil.
func (p *pass) extend(c *chain, tasks []*Task) *Task {
	for _, t := range tasks {
		if t.Landed() || t.lost() {
			continue
		}
		if !t.merges() {
			return t
		}
		next := link{Snapshot: c.head().Snapshot, task: t}
		if len(t.Work.Result.Files) > 0 {
			key := p.linkKey(t, *c)
			p.noteOverlap(t, *c, key)
			m := p.climb(t, key)
			if m == nil {
				return t
			}
			if !m.Clean() {
				p.settleConflict(t, m, *c)
				return t
			}
			next = m.link(t)
		}
		*c = append(*c, next)
	}
	return nil
}

// linkKey describes the merge that adds t to c.
func (s *State) linkKey(t *Task, c chain) MergeKey {
	key := s.mergeKey(t, c.head().Commit, s.Plan.Merge.History == plan.HistoryLinear)
	key.Rebase = !key.Squash && t.bringsOtherMerges(c)
	return key
}

func (m *Merge) link(t *Task) link { return link{Snapshot: m.Result, task: t, merge: m} }

// bringsOtherMerges reports whether t started from other work as c does not have it:
// from merges that were made for its start, or that have been made again since.
func (t *Task) bringsOtherMerges(c chain) bool {
	if len(t.Work.Inputs) == 0 || t.Adopted() {
		return false
	}
	start := t.Result().Base
	return !slices.ContainsFunc(c, func(l link) bool {
		return l.Commit == start || l.task != nil && !l.rebased() && l.task.Result().Commit == start
	})
}

// mergeKey describes the merge of t's work onto a commit.
func (s *State) mergeKey(t *Task, onto string, squash bool) MergeKey {
	key := MergeKey{Onto: onto, Commit: t.Work.Result.Commit, Squash: squash || s.rewritten || t.adoption().Since != ""}
	if key.Commit == t.lostCommit() {
		key.Squash, key.Reapply = true, true
	}
	if key.Squash || len(t.Work.Inputs) > 0 {
		key.Base = t.Work.Result.Base
	}
	return key
}

// merged returns a merge of t's work, or asks for it.
func (p *pass) merged(t *Task, key MergeKey) *Merge {
	m := p.merges[key]
	if m == nil {
		p.want(MergeBranch{Worker: t.ID, Key: key})
	}
	return m
}

// position is where a worker stands in the merge order.
type position struct {
	before chain // as it was when the worker's phase began
	chain  chain // as far as it goes now
	next   bool  // the chain waits for this worker
}

// startingPoint returns the commit that t starts from, and the work in it.
func (p *pass) startingPoint(t *Task, at position) (from Snapshot, inputs []Input, known bool) {
	if t.Spec.Reads != "" {
		return Snapshot{Commit: t.Spec.Reads}, nil, true
	}
	if !t.Spec.Archetype.Writes() {
		return at.before.head().Snapshot, nil, true
	}
	if t.startsOnTop() {
		return at.chain.head().Snapshot, at.chain.inputs(), at.next
	}
	dependencies := p.unmergedDependencies(t)
	from, inputs = at.before.head().Snapshot, at.before.inputs()
	for _, d := range dependencies {
		if !d.merges() {
			return from, nil, false
		}
		work := d.Work.Result
		inputs = append(inputs, Input{Worker: d.ID, Commit: work.Commit})
		switch {
		case len(work.Files) == 0:
		case work.Base == from.Commit:
			from = Snapshot{work.Commit, work.Tree}
		default:
			m := p.merged(d, p.mergeKey(d, from.Commit, false))
			if m == nil {
				return from, nil, false
			}
			if !m.Clean() {
				return afterAll(dependencies, at.chain)
			}
			from = m.Result
		}
	}
	return from, inputs, true
}

// unmergedDependencies returns the workers of t's own phase whose work it
// needs, directly or not, in merge order.
func (s *State) unmergedDependencies(t *Task) []*Task {
	if len(t.Spec.DependsOn) == 0 {
		return nil
	}
	needed := map[string]bool{t.ID: true}
	var dependencies []*Task
	for _, d := range slices.Backward(s.inPhase(t.Spec.Archetype)) {
		if !needed[d.ID] || d.Landed() {
			continue
		}
		for _, id := range d.Spec.DependsOn {
			needed[id] = true
		}
		if d != t {
			for _, input := range d.inputs() {
				needed[input.Worker] = true
			}
			dependencies = append(dependencies, d)
		}
	}
	slices.Reverse(dependencies)
	return dependencies
}

// afterAll is the starting point of a worker whose dependencies conflict: the
// chain just after the last of them, where the merge policy has had its say.
func afterAll(dependencies []*Task, c chain) (Snapshot, []Input, bool) {
	last := 0
	for _, d := range dependencies {
		i := c.index(d)
		if i < 0 {
			return Snapshot{}, nil, false
		}
		last = max(last, i)
	}
	return c[last].Snapshot, c[:last+1].inputs(), true
}

// Accepted returns the writers whose work is merged and has not landed, in
// merge order, with the result of merging them.
func (s *State) Accepted() ([]*Task, Snapshot) {
	c := s.chainOf(s.order)
	return c.tasks(), c.head().Snapshot
}

func (c chain) tasks() []*Task {
	return text.Each(c[1:], func(l link) *Task { return l.task })
}

// Before returns the merge of the accepted work that comes before t.
func (s *State) Before(t *Task) Snapshot { return s.chainBefore(t).head().Snapshot }

func (s *State) chainBefore(t *Task) chain { return s.chainOf(s.tasksBefore(t)) }

func (s *State) tasksBefore(t *Task) []*Task {
	return where(s.order, func(other *Task) bool { return other.rank < t.rank })
}

// chainOf is the chain of the writers among tasks, as far as it is known.
func (s *State) chainOf(tasks []*Task) chain {
	p, c := pass{State: s}, chain{{Snapshot: s.Base}}
	p.extend(&c, where(tasks, func(t *Task) bool { return t.Spec.Archetype.Writes() }))
	return c
}
