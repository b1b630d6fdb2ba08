package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/internal/plan"
)

// Rung is a way to settle a conflict without an agent or a person.
type Rung string

// The rungs, in the order of trying.
const (
	RungGit        Rung = ""
	RungRegenerate Rung = "regenerate"
	RungLines      Rung = "lines"
	RungMergiraf   Rung = "mergiraf"
)

// Describe names the rung in a sentence, after "by".
func (r Rung) Describe() string {
	switch r {
	case RungRegenerate:
		return "merge.regenerate"
	case RungLines:
		return "keeping both sides"
	default:
		return string(r)
	}
}

// Hunk is a conflict that a rung has settled. Of a regenerated file it has only the path.
type Hunk struct {
	Path string `json:"path"`
	Rung Rung   `json:"rung"`
	// Line is where it starts in the file as this merge left it.
	Line int `json:"line,omitempty"`
	// Text has the removed lines after a "-" and the added after a "+", abridged if they are many.
	Text string `json:"text,omitempty"`
}

// Unsettled is a rung's merge having failed a check, so the next rung gets its turn.
type Unsettled struct {
	Worker string   `json:"worker"`
	Key    MergeKey `json:"merge"`
	Detail string   `json:"detail"`
}

func (f Unsettled) apply(s *State, _ time.Time) error {
	m := s.merges[f.Key]
	if m == nil || f.Detail == "" {
		return fmt.Errorf("the refused merge of %q does not fit the run", f.Worker)
	}
	m.Refusal = f.Detail
	return nil
}

// Clean reports whether Result can be built on.
func (m *Merge) Clean() bool { return m.Merged.Clean() && m.Refusal == "" }

// LastRung is the highest rung that the merge needs.
func (k MergeKey) LastRung() Rung {
	if k.Rung == RungGit && k.Regenerated {
		return RungRegenerate
	}
	return k.Rung
}

func (k MergeKey) at(rung Rung, regenerated bool) MergeKey {
	k.Rung, k.Regenerated = rung, regenerated
	return k
}

// rungs returns the values of [MergeKey.Rung] that the plan allows. Keeping both
// sides is wrong too often to go untested.
func (s *State) rungs() []Rung {
	if p := s.Plan; len(p.Validate) == 0 || p.Merge.Policy == plan.PolicyConsensus || p.Merge.Settle == plan.SettleOff {
		return []Rung{RungGit}
	}
	return []Rung{RungGit, RungLines, RungMergiraf}
}

// tried returns the merges that the rungs have made for key.
func (s *State) tried(key MergeKey) []*Merge {
	var merges []*Merge
	for _, rung := range s.rungs() {
		for _, regenerated := range []bool{false, true} {
			if m := s.merges[key.at(rung, regenerated)]; m != nil {
				merges = append(merges, m)
			}
		}
	}
	return merges
}

// climb returns the merge of the first rung that settles key, or git's own if
// none does. It returns nil while a rung is at work. A settled merge stands until
// a check fails it: see [pass.validate].
func (p *pass) climb(t *Task, key MergeKey) *Merge {
	if m := p.merges[key]; m != nil && m.Clean() {
		return m
	}
	for _, m := range p.tried(key) {
		if m.Clean() {
			return m
		}
	}
	first := p.merged(t, key)
	if first == nil || len(first.Conflicts) == 0 {
		return first
	}
	left := p.leftToRegenerate(first)
	byLines := !slices.ContainsFunc(first.Conflicts, func(c Conflict) bool { return c.Kind != "content" && !slices.Contains(left, c.Path) })
	for _, rung := range p.rungs() {
		if rung != RungGit && !byLines {
			break
		}
		m := p.merged(t, key.at(rung, false))
		if m == nil {
			return nil
		}
		regenerates := len(m.Conflicts) > 0 && (rung == RungGit || len(m.Settled) > 0) && p.merges[key.at(rung, true)] == nil
		if regenerates && p.resolve(t, m, RoleRegenerate) {
			return nil
		}
	}
	return first
}

// LeftToRegenerate returns the conflicted paths that the effect's rung is to leave alone.
func (s *State) LeftToRegenerate(effect MergeBranch) []string {
	if effect.Key.Rung == RungGit || effect.Resolution != "" {
		return nil
	}
	return s.leftToRegenerate(s.merges[effect.Key.at(RungGit, false)])
}

// leftToRegenerate returns the paths of m that merge.regenerate covers. If that is
// all of them, it has had its turn.
func (s *State) leftToRegenerate(m *Merge) []string {
	var generated []string
	for _, rule := range s.Plan.Merge.Regenerate {
		generated = append(generated, rule.Paths...)
	}
	covers := allows(generated, nil)
	paths := slices.DeleteFunc(m.paths(), func(path string) bool { return len(generated) == 0 || !covers(path) })
	if len(paths) == len(m.paths()) {
		return nil
	}
	return paths
}

// Regenerated returns what the effect's resolution has settled, if that is merge.regenerate's.
func (s *State) Regenerated(effect MergeBranch) []Hunk {
	if !effect.Key.Regenerated {
		return nil
	}
	m := s.merges[s.jobs[effect.Resolution].Merge]
	hunks := slices.Clone(m.Settled)
	for _, path := range m.paths() {
		hunks = append(hunks, Hunk{Path: path, Rung: RungRegenerate})
	}
	return hunks
}

// SettledMerges returns the merges that rungs have settled in what the run has
// landed or accepted, in merge order.
func (s *State) SettledMerges() []*Merge {
	if !slices.ContainsFunc(s.Merges, func(m *Merge) bool { return len(m.Settled) > 0 }) {
		return nil
	}
	byCommit, byTree := map[string]*Merge{}, map[string]*Merge{}
	for _, m := range s.Merges {
		if m.Merged.Clean() && !m.Key.Replay && m.Result.Commit != m.Key.Onto {
			byCommit[m.Result.Commit], byTree[m.Result.Tree] = m, m
		}
	}
	var merges []*Merge
	for _, landing := range s.Landings {
		m := byCommit[landing.To.Commit]
		if m == nil { // the merge report was committed on top
			m = byTree[landing.Validated]
		}
		at := len(merges)
		for ; m != nil && m.Result.Commit != landing.From; m = byCommit[m.Key.Onto] {
			if t := s.Task(m.Worker); t != nil && t.Landed() {
				merges = slices.Insert(merges, at, s.settledIn(m.link(t))...)
			}
		}
	}
	for _, l := range s.chainOf(s.order) {
		merges = append(merges, s.settledIn(l)...)
	}
	return merges
}

// settledIn returns the merges that rungs have settled on the way to l: the
// replay that gave its task's work, and then its own.
func (s *State) settledIn(l link) (merges []*Merge) {
	if l.merge == nil {
		return nil
	}
	if l.task.replayed() {
		if i := slices.IndexFunc(s.Merges, func(m *Merge) bool { return m.Key.Replay && m.Result.Commit == l.merge.Key.Commit }); i >= 0 {
			merges = append(merges, s.Merges[i])
		}
	}
	merges = append(merges, l.merge)
	return slices.DeleteFunc(merges, func(m *Merge) bool { return len(m.Settled) == 0 })
}
