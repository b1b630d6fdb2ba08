package schedule

import (
	"slices"

	"github.com/orch/orch/internal/plan"
)

// chain is the base, and then the result of merging each accepted worker in
// turn. Its order comes from the plan alone, which is why the final tree does
// not depend on who finishes first.
type chain []link

type link struct {
	Snapshot
	worker *Worker // nil for the base
}

func (c chain) head() link { return c[len(c)-1] }

func (c chain) inputs() []Input {
	var inputs []Input
	for _, l := range c[1:] {
		inputs = append(inputs, Input{Worker: l.worker.ID, Commit: l.worker.offers()})
	}
	return inputs
}

func (c chain) index(w *Worker) int {
	return slices.IndexFunc(c, func(l link) bool { return l.worker == w })
}

// extend merges workers onto the chain as far as is possible now, and returns
// the one at which it is stuck, or nil.
func (p *pass) extend(c *chain, workers []*Worker) *Worker {
	for _, w := range workers {
		if w.Landed || w.lost() {
			continue
		}
		if w.Status != WorkerPassed {
			return w
		}
		merged := c.head().Snapshot
		if len(w.Work.Result.Files) > 0 {
			m := p.merge(w, merged.Commit, p.Plan.Merge.History == plan.HistoryLinear)
			if m == nil {
				return w
			}
			if !m.Clean() {
				p.settle(w, m, *c)
				return w
			}
			merged = m.Result
		}
		*c = append(*c, link{merged, w})
	}
	return nil
}

// merge returns the merge of w's work onto a commit, or asks for it.
func (p *pass) merge(w *Worker, onto string, squash bool) *Merge {
	key := MergeKey{Onto: onto, Commit: w.Work.Result.Commit, Squash: squash || p.rewritten || w.since != ""}
	if key.Commit == w.lostWork {
		key.Squash, key.Reapply = true, true
	}
	if key.Squash || len(w.Work.Inputs) > 0 {
		key.Base = w.Work.Result.Base
	}
	m := p.merges[key]
	if m == nil {
		p.want(MergeBranch{Worker: w.ID, Key: key})
	}
	return m
}

// position is where a worker stands in the merge order.
type position struct {
	before chain // as it was when the worker's phase began
	chain  chain // as far as it goes now
	next   bool  // the chain waits for this worker
}

// startingPoint returns the commit that w starts from, and the work in it.
func (p *pass) startingPoint(w *Worker, at position) (from Snapshot, inputs []Input, known bool) {
	if w.Spec.Reads != "" {
		return Snapshot{Commit: w.Spec.Reads}, nil, true
	}
	if !w.Spec.Archetype.Writes() {
		return at.before.head().Snapshot, nil, true
	}
	if w.onTop {
		return at.chain.head().Snapshot, at.chain.inputs(), at.next
	}
	dependencies := p.unmergedDependencies(w)
	from, inputs = at.before.head().Snapshot, at.before.inputs()
	for _, d := range dependencies {
		if d.Status != WorkerPassed {
			return from, nil, false
		}
		work := d.Work.Result
		inputs = append(inputs, Input{Worker: d.ID, Commit: work.Commit})
		switch {
		case len(work.Files) == 0:
		case work.Base == from.Commit:
			from = Snapshot{work.Commit, work.Tree}
		default:
			m := p.merge(d, from.Commit, false)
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

// unmergedDependencies returns the workers of w's own phase whose work it
// needs, directly or not, in merge order.
func (s *State) unmergedDependencies(w *Worker) []*Worker {
	if len(w.Spec.DependsOn) == 0 {
		return nil
	}
	needed := map[string]bool{w.ID: true}
	var dependencies []*Worker
	for _, d := range slices.Backward(s.inPhase(w.Spec.Archetype)) {
		if !needed[d.ID] || d.Landed {
			continue
		}
		for _, id := range d.Spec.DependsOn {
			needed[id] = true
		}
		if d != w {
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
func afterAll(dependencies []*Worker, c chain) (Snapshot, []Input, bool) {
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
func (s *State) Accepted() ([]*Worker, Snapshot) {
	c := s.chainOf(s.order)
	var workers []*Worker
	for _, l := range c[1:] {
		workers = append(workers, l.worker)
	}
	return workers, c.head().Snapshot
}

// Before returns the merge of the accepted work that comes before w.
func (s *State) Before(w *Worker) Snapshot { return s.chainBefore(w).head().Snapshot }

func (s *State) chainBefore(w *Worker) chain { return s.chainOf(s.order[:slices.Index(s.order, w)]) }

// chainOf is the chain of the writers among workers, as far as it is known.
func (s *State) chainOf(workers []*Worker) chain {
	p, c := pass{State: s}, chain{{Snapshot: s.Base}}
	p.extend(&c, slices.DeleteFunc(slices.Clone(workers), func(w *Worker) bool { return !w.Spec.Archetype.Writes() }))
	return c
}
