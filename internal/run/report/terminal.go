package report

import (
	"cmp"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// Tone is the colour of a status, an outcome or a decision, wherever it is shown.
func Tone(word string) text.Style {
	switch word {
	case "passed", "landed", "proposed", "accept", "ok", "picked":
		return text.Green
	case "failed", "aborted", "block":
		return text.Red
	case "blocked", "waiting", "revise", "degraded", "interrupted":
		return text.Yellow
	case "running":
		return text.Cyan
	}
	return text.Faint
}

// Mark is the sign for a worker's status.
func Mark(s text.Screen, status schedule.TaskStatus) string {
	return s.Paint(Tone(string(status)), cmp.Or(marks[status], "·"))
}

var marks = map[schedule.TaskStatus]string{
	schedule.TaskRunning: "●", schedule.TaskPassed: "✓", schedule.TaskFailed: "✗", schedule.TaskBlocked: "?", schedule.TaskSkipped: "–",
}

// CheckLines shows commands that orch ran, with the end of a failed one's output.
func CheckLines(s text.Screen, checks []job.CheckResult) []string {
	var lines []string
	for _, c := range checks {
		mark, exit := schedule.TaskPassed, ""
		if !CheckPassed(c) {
			mark, exit = schedule.TaskFailed, s.Paint(text.Red, exitOf(c))
		}
		when := s.Paint(text.Faint, text.Duration(c.Duration)+" on tree "+text.ShortID(c.Tree))
		lines = append(lines, s.Hang(Mark(s, mark)+" ", text.Join("  ", text.Clip(text.Line(c.Command), 200), exit, when)))
		lines = append(lines, Excerpt(s, c.Output, maxExcerptLines)...)
	}
	return lines
}

// Excerpt sets off the last lines of some output.
func Excerpt(s text.Screen, output string, limit int) []string {
	if strings.TrimSpace(output) == "" {
		return nil
	}
	lines := strings.Split(strings.Trim(text.Block(output), "\n"), "\n")
	if len(lines) > limit {
		lines = append([]string{"…"}, lines[len(lines)-limit:]...)
	}
	return text.Each(lines, func(line string) string {
		return s.Fit(s.Paint(text.Faint, "  │ "+text.Clip(strings.ReplaceAll(line, "\t", "    "), 300)))
	})
}

// StepLines shows commands to type. They are never cut or wrapped.
func StepLines(s text.Screen, steps []Step) []string {
	return text.Columns(text.Each(steps, func(step Step) []string {
		return []string{s.Paint(text.Cyan, step.Command), s.Paint(text.Faint, "# "+step.Why)}
	}))
}
