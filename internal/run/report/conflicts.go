package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

const (
	// maxMatrixWorkers is the widest grid that can still be read.
	maxMatrixWorkers = 12
	maxSharedRows    = 200
)

func conflictSummary(run *store.Run) []string {
	shared := SharedPaths(run)
	if len(shared) == 0 {
		return []string{"No two workers wrote the same path."}
	}
	var rows [][]string
	for _, s := range shared[:min(len(shared), maxSharedRows)] {
		result := text.Each(s.Conflicts, func(c Clash) string {
			return fmt.Sprintf("%s conflicted with %s (%s)", inline(c.Worker), inline(c.With), inline(c.Kind))
		})
		rows = append(rows, []string{pathCode(s.Path), names(s.Workers), cmp.Or(text.List(result, 10), "no conflict")})
	}
	blocks := []string{matrix(shared), table([]string{"Path", "Written by", "Result"}, rows)}
	if more := len(shared) - len(rows); more > 0 {
		blocks = append(blocks, "And "+text.Count(more, "more path")+".")
	}
	return append(blocks, settledBlocks(run)...)
}

func matrix(shared []SharedPath) string {
	var workers []string
	for _, s := range shared {
		workers = append(workers, s.Workers...)
	}
	workers = text.Distinct(workers)
	if len(workers) < 2 || len(workers) > maxMatrixWorkers {
		return ""
	}
	rows := text.Each(workers, func(a string) []string {
		return append([]string{inline(a)}, text.Each(workers, func(b string) string { return matrixCell(shared, a, b) })...)
	})
	return table(append([]string{"Conflict matrix"}, text.Each(workers, inline)...), rows)
}

func matrixCell(shared []SharedPath, a, b string) string {
	var common, conflicts int
	for _, s := range shared {
		if slices.Contains(s.Workers, a) && slices.Contains(s.Workers, b) {
			common++
		}
		if slices.ContainsFunc(s.Conflicts, func(c Clash) bool { return c.Worker == a && c.With == b || c.Worker == b && c.With == a }) {
			conflicts++
		}
	}
	switch {
	case a == b:
		return "·"
	case conflicts > 0:
		return "**" + text.Count(conflicts, "conflict") + "**"
	case common > 0:
		return fmt.Sprintf("%d shared", common)
	}
	return ""
}

// adjudication says what was decided about each conflict, red merge and barrier.
func adjudication(run *store.Run) []string {
	var rulings []string
	settled := run.SettledMerges()
	for _, m := range run.Merges {
		if t := run.Task(m.Worker); t != nil && len(m.Conflicts) > 0 && m.Key.Rung == schedule.RungGit {
			rulings = append(rulings, ruling(t, m, settled))
		}
	}
	for _, t := range run.Tasks {
		if t.Reason == job.ReasonValidation {
			rulings = append(rulings, inline(t.ID)+" was refused: its merge turns `validate` red.")
		}
	}
	policy := fmt.Sprintf("Policy %s: %s", code(string(run.Plan.Merge.Policy)), describePolicy(run.Plan.Merge.Policy))
	return []string{policy, bullets(text.Distinct(picks(run), rulings, barriers(run)))}
}

func describePolicy(policy plan.Policy) string {
	switch policy {
	case plan.PolicyConsensus:
		return "both sides of a conflict are held back."
	case plan.PolicyAdjudication:
		return "the merge agent, or else a person, settles each conflict."
	default:
		return "in a conflict the earlier worker is kept, and the later tries again on top of it if it has an attempt left."
	}
}

func ruling(t *schedule.Task, m *schedule.Merge, settled []*schedule.Merge) string {
	line := inline(t.ID) + " conflicted in " + paths(text.Each(m.Conflicts, func(c schedule.Conflict) string { return c.Path }))
	if i := slices.IndexFunc(settled, func(s *schedule.Merge) bool { return s.Key.Commit == m.Key.Commit }); i >= 0 {
		return line + "; settled by " + settled[i].Key.LastRung().Describe() + "."
	}
	for _, j := range m.Resolutions {
		if j.Passed() && (j.Role == schedule.RoleAdjudicator || t.Landed() && t.Result().Commit == m.Key.Commit) {
			return text.Join(": ", line+"; settled by "+j.Role, inline(j.Result.Report.Summary))
		}
	}
	if t.Status == schedule.TaskPassed && t.Result().Commit != m.Key.Commit {
		return fmt.Sprintf("%s; its attempt %d passed.", line, t.Current().Number)
	}
	return fmt.Sprintf("%s; it is now %s.", line, t.Status)
}

// SharedPath is a path that several workers wrote, or that did not merge.
type SharedPath struct {
	Path string `json:"path"`
	// Workers are in merge order.
	Workers   []string `json:"workers"`
	Conflicts []Clash  `json:"conflicts,omitempty"`
}

// Clash is a worker's merge having conflicted, whether or not that was settled later.
type Clash struct {
	Worker string `json:"worker"`
	// With is another worker, or the target branch.
	With string `json:"with"`
	Kind string `json:"kind,omitempty"`
}

// SharedPaths returns the run's conflict matrix, conflicts first.
func SharedPaths(run *store.Run) []SharedPath {
	byPath := map[string]*SharedPath{}
	entry := func(path, worker string) *SharedPath {
		if byPath[path] == nil {
			byPath[path] = &SharedPath{Path: path}
		}
		shared := byPath[path]
		if !slices.Contains(shared.Workers, worker) {
			shared.Workers = append(shared.Workers, worker)
		}
		return shared
	}
	rank := map[string]int{}
	for i, id := range run.Plan.MergeOrder() {
		t := run.Task(id)
		rank[id] = i
		if t.SetAside() || t.Contends() {
			continue
		}
		for _, f := range t.Result().Files {
			entry(f.Path, id)
		}
		for _, c := range t.Conflicts {
			if run.Task(c.With) != nil {
				entry(c.Path, c.With)
			}
			entry(c.Path, id).clash(Clash{Worker: id, With: c.With, Kind: c.Kind})
		}
	}
	// A conflict that was settled is known only from its merge.
	for _, m := range run.Merges {
		for _, c := range m.Conflicts {
			shared, with := entry(c.Path, m.Worker), run.Plan.Target
			slices.SortStableFunc(shared.Workers, func(a, b string) int { return rank[a] - rank[b] })
			if i := slices.Index(shared.Workers, m.Worker); i > 0 {
				with = shared.Workers[i-1]
			}
			shared.clash(Clash{Worker: m.Worker, With: with, Kind: c.Kind})
		}
	}

	var clashing, calm []SharedPath
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if shared := *byPath[path]; len(shared.Conflicts) > 0 {
			clashing = append(clashing, shared)
		} else if len(shared.Workers) > 1 {
			calm = append(calm, shared)
		}
	}
	return append(clashing, calm...)
}

func (s *SharedPath) clash(c Clash) {
	c.Kind = cmp.Or(c.Kind, "content")
	if !slices.ContainsFunc(s.Conflicts, func(known Clash) bool { return known.Worker == c.Worker }) {
		s.Conflicts = append(s.Conflicts, c)
	}
}

// SettledHunk is a conflict in a worker's merge that orch has settled by itself.
type SettledHunk struct {
	Worker string `json:"worker"`
	schedule.Hunk
	// By names the rung for people.
	By string `json:"by"`
}

// SettledHunks returns those in the work that the run has landed or accepted.
func SettledHunks(run *store.Run) []SettledHunk {
	var hunks []SettledHunk
	for _, m := range run.SettledMerges() {
		for _, h := range m.Settled {
			hunks = append(hunks, SettledHunk{m.Worker, h, h.Rung.Describe()})
		}
	}
	return slices.Compact(hunks) // a file may be regenerated for a replay, and again for its merge
}

// Place is the hunk's path, with its line if it has one.
func (h SettledHunk) Place() string { return place(h.Path, h.Line) }

func place(path string, line int) string {
	if line <= 0 {
		return text.Path(path)
	}
	return fmt.Sprintf("%s:%d", text.Path(path), line)
}

// describeSettled says which rungs have settled which paths.
func describeSettled(hunks []schedule.Hunk) string {
	paths := text.Each(hunks, func(h schedule.Hunk) string { return text.Path(h.Path) + " by " + h.Rung.Describe() })
	return "settled " + text.List(slices.Compact(paths), 3)
}

// settled lists the hunks, with the lines of the first few that no later one repeats.
func (s *summary) settled() []string {
	hunks := SettledHunks(s.run)
	var lines []string
	shown, explained := hunks[:min(len(hunks), maxRows)], 0
	for i, h := range shown {
		lines = append(lines, s.inner().Hang(s.Paint(text.Faint, "·")+" ", fmt.Sprintf("%s in %s, by %s", h.Worker, h.Place(), h.By)))
		repeats := func(later SettledHunk) bool {
			return later.Path == h.Path && strings.Contains(later.Text+"\n", h.Text+"\n")
		}
		if h.Text != "" && explained < maxExplained && !slices.ContainsFunc(shown[i+1:], repeats) {
			explained++
			lines = append(lines, Excerpt(s.inner(), h.Text, maxExcerptLines)...)
		}
	}
	return append(lines, s.more(len(hunks))...)
}

func settledBlocks(run *store.Run) []string {
	hunks := SettledHunks(run)
	var blocks []string
	for _, h := range hunks[:min(len(hunks), maxSharedRows)] {
		blocks = append(blocks, fmt.Sprintf("The conflict of %s in %s was settled by %s.", inline(h.Worker), code(h.Place()), h.By), quoted(h.Text))
	}
	if more := len(hunks) - maxSharedRows; more > 0 {
		blocks = append(blocks, "`orch review --html` shows "+text.Count(more, "more settled conflict")+".")
	}
	return blocks
}
