package report

import (
	"fmt"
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
		result := mapped(s.Conflicts, func(c Clash) string {
			return fmt.Sprintf("%s conflicted with %s (%s)", inline(c.Worker), inline(c.With), inline(c.Kind))
		})
		if len(result) == 0 {
			result = []string{"no conflict"}
		}
		rows = append(rows, []string{pathCode(s.Path), names(s.Workers), text.List(result, 10)})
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
		for _, id := range s.Workers {
			if len(workers) <= maxMatrixWorkers && !slices.Contains(workers, id) {
				workers = append(workers, id)
			}
		}
	}
	if len(workers) < 2 || len(workers) > maxMatrixWorkers {
		return ""
	}
	var rows [][]string
	for _, a := range workers {
		rows = append(rows, append([]string{inline(a)}, mapped(workers, func(b string) string { return matrixCell(shared, a, b) })...))
	}
	return table(append([]string{"Conflict matrix"}, mapped(workers, inline)...), rows)
}

func matrixCell(shared []SharedPath, a, b string) string {
	var common, conflicts int
	for _, s := range shared {
		both, conflicted := s.between(a, b)
		if both {
			common++
		}
		if conflicted {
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
		if w := run.Task(m.Worker); w != nil && len(m.Conflicts) > 0 && m.Key.Rung == schedule.RungGit {
			if ruling := ruling(w, m, settled); !slices.Contains(rulings, ruling) {
				rulings = append(rulings, ruling)
			}
		}
	}
	for _, w := range run.Tasks {
		if w.Reason == job.ReasonValidation {
			rulings = append(rulings, inline(w.ID)+" was ejected: its merge turns `validate` red.")
		}
	}
	policy := fmt.Sprintf("Policy %s: %s", code(string(run.Plan.Merge.Policy)), describePolicy(run.Plan.Merge.Policy))
	return []string{policy, bullets(append(rulings, barriers(run)...))}
}

func describePolicy(policy plan.Policy) string {
	switch policy {
	case plan.PolicyConsensus:
		return "both sides of a conflict are held back as gaps."
	case plan.PolicyAdjudication:
		return "the merge agent, or else a person, settles each conflict."
	default:
		return "in a conflict the earlier worker is kept, and the later starts over from its work if it has an attempt left."
	}
}

func ruling(w *schedule.Task, m *schedule.Merge, settled []*schedule.Merge) string {
	line := inline(w.ID) + " conflicted in " + paths(mapped(m.Conflicts, func(c schedule.Conflict) string { return c.Path }))
	if i := slices.IndexFunc(settled, func(s *schedule.Merge) bool { return s.Key.Commit == m.Key.Commit }); i >= 0 {
		return line + "; settled by " + settled[i].Key.LastRung().Describe() + "."
	}
	for _, j := range m.Resolutions {
		if j.Passed() && (j.Role == schedule.RoleAdjudicator || w.Landed() && w.Result().Commit == m.Key.Commit) {
			return strings.Join(nonEmpty(line+"; settled by "+j.Role, inline(j.Result.Report.Summary)), ": ")
		}
	}
	if w.Status == schedule.TaskPassed && w.Result().Commit != m.Key.Commit {
		return fmt.Sprintf("%s; its attempt %d passed.", line, w.Current().Number)
	}
	return fmt.Sprintf("%s; it is now %s.", line, w.Status)
}
