package plan

import (
	"iter"
	"math/big"
	"path"
	"slices"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

const (
	// maxOverlaps is as many as anyone reads.
	maxOverlaps = 10
	// maxSteps bounds a search when all that can come of it is a warning.
	maxSteps = 10_000_000
	// maxStepsToOrder bounds one that the plan depends on.
	maxStepsToOrder = 20 * maxSteps
)

// overlapSearch goes through the workers of a plan in merge order.
type overlapSearch struct {
	*loader
	plan   *Plan
	order  []int
	place  []int // of each worker in order
	groups map[string][]int
	// Bit k of ancestors[i] says that worker i comes after order[k].
	ancestors []big.Int
	index     writerIndex

	budget   *scope.Budget
	report   func(at Position, format string, args ...any)
	reported int
}

// settleOverlaps applies on_overlap to the writers that share paths and that nothing orders.
func (l *loader) settleOverlaps(p *Plan) {
	s := overlapSearch{
		loader: l, plan: p, order: p.order(), place: make([]int, len(p.Workers)), groups: p.groups(),
		ancestors: make([]big.Int, len(p.Workers)), budget: scope.NewBudget(maxSteps), report: l.warn,
	}
	if p.OnOverlap != OverlapWarn {
		s.budget, s.report = scope.NewBudget(maxStepsToOrder), l.add
	}
	dependencies := p.dependencies()
	for k, i := range s.order {
		s.place[i] = k
		for _, j := range dependencies[i] {
			s.follow(i, j)
		}
		if !p.Workers[i].Archetype.Writes() {
			continue
		}
		if more := s.compare(i); !more {
			return
		}
	}
}

func (s *overlapSearch) follow(i, j int) {
	s.ancestors[i].SetBit(s.ancestors[i].Or(&s.ancestors[i], &s.ancestors[j]), s.place[j], 1)
}

// compare holds worker i against the writers before it, and reports whether the search goes on.
func (s *overlapSearch) compare(i int) (more bool) {
	w, d := &s.plan.Workers[i], s.drafts[i]
	later := newWriter(w, s.place[i], &s.patterns)
	for earlier := range s.index.candidates(later, &s.ancestors[i]) {
		if w.Competes(earlier.Worker) {
			continue // only one of them merges
		}
		if s.plan.OnOverlap == OverlapWarn && w.Branch != "" && earlier.Branch != "" {
			continue // both are written already, so a warning can prevent nothing
		}
		example, shared := later.overlap(earlier, s.budget)
		switch {
		case s.budget.Spent():
			s.report(s.at(d), "too many scopes start with a wildcard to compare them all, so overlaps from here on are not known: start them with a directory")
			return false
		case !shared:
		case s.plan.OnOverlap == OverlapSerialize:
			s.serialize(i, s.order[earlier.place])
		case s.reported == maxOverlaps:
			s.warn(s.at(d), "more scopes overlap; only the first %d pairs are listed", maxOverlaps)
			return false
		default:
			s.reported++
			s.report(s.at(&d.AllowedArtifacts), "workers %s and %s may both write %s, and neither depends on the other: narrow a scope, or add depends_on",
				quote(earlier.ID), quote(w.ID), text.Path(example))
		}
	}
	s.index.add(later)
	return true
}

// serialize orders two workers. Whichever candidate is picked must keep its
// place, so all of a task's come before or after.
func (s *overlapSearch) serialize(later, earlier int) {
	workers := s.plan.Workers
	withRivals := func(i int) []int {
		if group := s.groups[workers[i].CandidateOf]; group != nil {
			return group
		}
		return []int{i}
	}
	for _, i := range withRivals(later) {
		for _, j := range withRivals(earlier) {
			workers[i].DependsOn = append(workers[i].DependsOn, workers[j].ID)
			s.follow(i, j)
		}
	}
}

// writer is a worker with its allowed patterns compiled.
type writer struct {
	*Worker
	place    int // in the merge order
	allowed  []*scope.Pattern
	prefixes []string
	patterns *patternSet
}

func newWriter(w *Worker, place int, patterns *patternSet) *writer {
	compiled := &writer{Worker: w, place: place, allowed: patterns.get(w.AllowedArtifacts), patterns: patterns}
	for _, pattern := range compiled.allowed {
		compiled.prefixes = append(compiled.prefixes, pattern.Prefixes()...)
	}
	compiled.prefixes = union(compiled.prefixes)
	return compiled
}

// overlap returns a path that both may write. Two patterns do not count if
// either worker is forbidden the whole of one, as with "src/ but not src/api/".
func (w *writer) overlap(other *writer, budget *scope.Budget) (example string, ok bool) {
	for _, a := range w.allowed {
		for _, b := range other.allowed {
			example, ok := budget.Overlap(a, b)
			if budget.Spent() || ok && !w.isForbidden(a, b, budget) && !other.isForbidden(a, b, budget) {
				return example, ok
			}
		}
	}
	return "", false
}

func (w *writer) isForbidden(a, b *scope.Pattern, budget *scope.Budget) bool {
	return slices.ContainsFunc(w.patterns.get(w.ForbiddenArtifacts), func(f *scope.Pattern) bool { return budget.Covers(f, a) || budget.Covers(f, b) })
}

// writerIndex finds writers by the directories that their patterns start with,
// so that disjoint scopes are never compared. It holds one phase at a time.
type writerIndex struct {
	writers map[int]*writer
	// The places of the writers with a prefix at, or at or below, a path.
	at, below map[string][]int
	last      *writer
}

func (x *writerIndex) add(w *writer) {
	if x.last == nil || x.last.Archetype != w.Archetype {
		*x = writerIndex{writers: map[int]*writer{}, at: map[string][]int{}, below: map[string][]int{}}
	}
	x.writers[w.place], x.last = w, w
	for _, prefix := range w.prefixes {
		x.at[prefix] = append(x.at[prefix], w.place)
		for _, dir := range upwards(prefix) {
			if places := x.below[dir]; len(places) == 0 || places[len(places)-1] != w.place {
				x.below[dir] = append(places, w.place)
			}
		}
	}
}

// candidates yields the writers that may overlap w and are not among its
// ancestors, which may grow meanwhile. The latest comes first, so that ordering
// w after it makes most of the others ancestors.
func (x *writerIndex) candidates(w *writer, ancestors *big.Int) iter.Seq[*writer] {
	return func(yield func(*writer) bool) {
		if x.last == nil || x.last.Archetype != w.Archetype {
			return
		}
		near := make([]bool, w.place)
		mark := func(places []int) {
			for _, place := range places {
				near[place] = true
			}
		}
		for _, prefix := range w.prefixes {
			mark(x.below[prefix])
			for _, dir := range upwards(prefix)[1:] {
				mark(x.at[dir])
			}
		}
		for place, isNear := range slices.Backward(near) {
			if isNear && ancestors.Bit(place) == 0 && !yield(x.writers[place]) {
				return
			}
		}
	}
}

// upwards lists a path and the directories above it; the root is "".
func upwards(name string) []string {
	var dirs []string
	for ; name != "" && name != "." && name != "/"; name = path.Dir(name) {
		dirs = append(dirs, name)
	}
	return append(dirs, "")
}
