package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/orch/orch/internal/scope"
)

// maxCandidates is as many as a person, or an agent's brief, can compare.
const maxCandidates = 8

// isCount reports whether an entry of `candidates` is a number, and not an agent's name.
func isCount(entry string) bool {
	_, err := strconv.Atoi(entry)
	return err == nil
}

// candidateAgents returns the agent of each of w's candidates, where "" is the
// worker's own, or nil if `candidates` is unsound.
func (w *Worker) candidateAgents() []string {
	agents := w.Candidates
	if len(agents) == 1 && isCount(agents[0]) {
		count, _ := strconv.Atoi(agents[0])
		agents = make([]string, max(0, min(count, maxCandidates+1)))
	}
	if len(agents) < 2 || len(agents) > maxCandidates || slices.ContainsFunc(agents, isCount) {
		return nil
	}
	return agents
}

// checkCandidates checks what d says of candidates. before is the worker that the plan lists before it, or nil.
func (l *loader) checkCandidates(d, before *draft, earlier map[string]bool) {
	several := len(d.Candidates) > 0
	switch at := l.at(&d.Candidates, &d.CandidateOf, &d.Pick, d); {
	case !several && d.CandidateOf == "":
		if d.Pick != "" {
			l.add(at, "%s has `pick`, which only goes with `candidates`: add that, or remove it", d.label())
		}
	case !d.archetype().Writes():
		l.add(at, "%s is read-only (%s), so it has no work to pick from: make it a builder", d.label(), d.archetype())
	case several && (d.Run != "" || d.Branch != "" || d.CandidateOf != ""):
		l.add(at, "%s has candidates, which agents write: remove its run, branch or candidate_of", d.label())
	case several && d.candidateAgents() == nil:
		l.add(at, "candidates: list 2 to %d agents, as in [claude, codex], or give one such number", maxCandidates)
	case several && d.Agent != "" && !isCount(d.Candidates[0]):
		l.add(at, "%s has both agent and a list of candidates: keep one", d.label())
	case several:
	case d.Foreach != nil:
		l.add(at, "%s has both foreach and candidate_of: use `candidates`", d.label())
	case !earlier[d.CandidateOf]:
		earlier[d.CandidateOf] = true
	case before.CandidateOf != d.CandidateOf || before.archetype() != d.archetype() || before.Pick != d.Pick || !slices.Equal(before.DependsOn, d.DependsOn):
		l.add(at, "the candidates of %s must follow each other in the plan, with the same archetype, depends_on and pick", quote(d.CandidateOf))
	}
}

// checkGroups checks the candidates of all drafts. ids has the drafts by their folded ids.
func (l *loader) checkGroups(ids map[string]*draft) {
	var before *draft
	groups := map[string]bool{}
	for i := range l.doc.Workers {
		d := &l.doc.Workers[i]
		if other := ids[scope.Fold(d.CandidateOf)]; other != nil && d.CandidateOf != "" {
			l.add(l.at(&d.CandidateOf), "candidate_of: %s is a worker's id: give the task a name of its own", quote(d.CandidateOf))
		}
		l.checkCandidates(d, before, groups)
		before = d
	}
}

// candidates returns the workers that w stands for: one for each of its candidates, or else w itself.
func (l *loader) candidates(d *draft, w Worker, taken map[string]bool) []Worker {
	agents := w.candidateAgents()
	if agents == nil {
		return []Worker{w}
	}
	var workers []Worker
	named := map[string]int{}
	for _, agent := range agents {
		named[agent]++
		c := w
		c.Candidates, c.CandidateOf, c.Agent, c.Env = nil, w.ID, cmp.Or(agent, w.Agent), maps.Clone(w.Env)
		if agent != "" {
			c.ID += "-" + agent
		}
		if agent == "" || named[agent] > 1 {
			c.ID += "-" + strconv.Itoa(named[agent])
		}
		if err := checkID(c.ID); err != nil {
			l.add(l.at(&d.Candidates), "candidates: %v", err)
		} else if taken[scope.Fold(c.ID)] {
			l.add(l.at(&d.Candidates), "candidates: one would get the id %s, which is taken: rename that worker, or this one", quote(c.ID))
		}
		taken[scope.Fold(c.ID)] = true
		workers = append(workers, c)
	}
	return workers
}

// groups returns the indices into Workers of each task's candidates.
func (p *Plan) groups() map[string][]int {
	groups := map[string][]int{}
	for i := range p.Workers {
		if id := p.Workers[i].CandidateOf; id != "" {
			groups[id] = append(groups[id], i)
		}
	}
	return groups
}

// settlePicks says who picks where the plan does not: the person if they review the
// work or no agent writes it, and otherwise the plan's agent, or the first candidate's.
func (p *Plan) settlePicks() {
	for _, members := range p.groups() {
		first := &p.Workers[members[0]]
		pick := p.Agent
		if first.Agent == "" || slices.Contains(first.Review, HumanReview) {
			pick = HumanReview
		} else if pick == Auto {
			pick = first.Agent
		}
		for _, i := range members {
			p.Workers[i].Pick = cmp.Or(p.Workers[i].Pick, pick)
		}
	}
}

// Competes reports whether w and other are candidates for one task.
func (w *Worker) Competes(other *Worker) bool {
	return w.CandidateOf != "" && w.CandidateOf == other.CandidateOf
}
