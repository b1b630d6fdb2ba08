package report

import (
	"fmt"
	"strconv"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

func taskState(run *store.Run) (string, error) {
	var rows [][]string
	var questions []string
	for _, t := range run.Tasks {
		rows = append(rows, []string{
			inline(t.ID), string(t.Spec.Archetype), code(run.Branch(t)), string(Standing(run, t)), strconv.Itoa(t.Current().Number), remark(t),
		})
		if t.Status == schedule.TaskBlocked {
			questions = append(questions, inline(t.ID)+": "+inline(t.Detail))
		}
	}
	next := text.Each(NextSteps(run), func(s Step) string { return code(s.Command) + ": " + s.Why })
	return render(run.Root, "task_state.md", fmt.Sprintf("Run %s onto %s.", code(run.ID), code(run.Plan.Target)),
		section{"Goal", []string{inline(run.Plan.Goal)}},
		section{"Phase", []string{fmt.Sprintf("%s; the run is %s.", run.Phase, StatusWord(run)), inline(run.Detail), bullets(barriers(run))}},
		section{"Workers", []string{table([]string{"Worker", "Archetype", "Branch", "Status", "Attempt", "Last report"}, rows)}},
		section{"Open Questions", []string{bullets(questions)}},
		section{"Handbacks", []string{bullets(handbacks(run))}},
		section{"Next Action", []string{bullets(next)}},
	)
}

// remark is a table cell with t's reason and last word.
func remark(t *schedule.Task) string { return text.Join(": ", string(t.Reason), inline(LastWord(t))) }

func barriers(run *store.Run) []string {
	var lines []string
	for _, phase := range archetypes.Phases() {
		if b, judged := run.Barriers[phase]; judged {
			lines = append(lines, fmt.Sprintf("%s barrier: %s, %d of %d passed", phase, b.Verdict, b.Passed, b.Total))
		}
	}
	return lines
}

func handbacks(run *store.Run) []string {
	var lines []string
	for _, t := range run.Tasks {
		lines = append(lines, text.Each(t.Handbacks, func(r job.Report) string {
			line := inline(t.ID) + " left this undone: " + inline(r.Summary)
			if len(r.Paths) > 0 {
				line += " (" + paths(r.Paths) + ")"
			}
			return line
		})...)
	}
	return lines
}
