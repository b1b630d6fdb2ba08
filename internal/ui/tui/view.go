package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// chrome is the lines around the list and the detail: three of heading, a
// blank, the column heads, a rule and the keys.
const chrome = 7

func (m *model) detailHeight() int {
	if m.prompt != nil { // room for the whole question
		return max(1, m.height/2-2)
	}
	return max(1, min(m.height/8, 6))
}

func (m *model) listHeight() int { return max(1, m.height-chrome-m.detailHeight()) }

func (m *model) View() tea.View {
	view := tea.NewView(m.render())
	view.AltScreen = true
	return view
}

func (m *model) render() string {
	var lines []string
	switch {
	case m.height == 0: // the size is not known yet
	case m.pane != nil:
		lines = m.paneLines()
	default:
		lines = m.listLines()
	}
	// In a very small window, the top goes first.
	lines = lines[max(0, len(lines)-m.height):]
	return strings.Join(text.Each(lines, m.screen.Fit), "\n")
}

func (m *model) listLines() []string {
	workers, height := m.ordered(), m.listHeight()
	at := m.cursor(workers)
	top := at / height * height
	end := min(len(workers), top+height)
	position := ""
	if len(workers) > height {
		position = fmt.Sprintf(" %d-%d of %d ──", top+1, end, len(workers))
	}
	rule := strings.Repeat("─", max(0, m.screen.Width-lipgloss.Width(position))) + position
	// Rows that the list does not need go to the detail.
	detail := m.detailHeight() + height - min(height, len(workers))
	return slices.Concat(
		[]string{m.title(), m.phases(), m.progress(), ""},
		padded(m.rows(workers[top:end], workers[at]), 1+min(height, len(workers))),
		[]string{m.screen.Paint(text.Faint, rule)},
		padded(m.detail(workers[at]), detail),
		[]string{m.listFooter()},
	)
}

func (m *model) title() string {
	run, s := m.Run, m.screen
	status := string(run.Standing())
	facts := s.Paint(report.Tone(status), status) + "  " + clock(m.until().Sub(run.ResumedAt))
	if run.CostUSD > 0 {
		facts += "  " + text.Dollars(run.CostUSD)
	}
	name := s.Paint(text.Bold, cmp.Or(text.FirstLine(run.Plan.Goal), "Run "+run.ID))
	return m.spread(name+s.Paint(text.Faint, " → "+text.Line(run.Plan.Target)), facts)
}

// until is the time up to which unfinished things have lasted.
func (m *model) until() time.Time {
	if m.Run.Live {
		return m.now()
	}
	return m.Run.UpdatedAt
}

func clock(d time.Duration) string {
	if d < time.Minute {
		return strconv.Itoa(max(0, int(d.Seconds()))) + "s"
	}
	return text.Duration(d)
}

func (m *model) phases() string {
	run, s := m.Run, m.screen
	var steps []string
	for _, phase := range archetypes.Phases() {
		used := phase == archetypes.Validate && len(run.Plan.Validate) > 0 ||
			slices.ContainsFunc(run.Tasks, func(t *schedule.Task) bool { return t.Spec.Archetype.Phase() == phase })
		done := phase.Before(run.Phase) || run.Status == schedule.StatusLanded
		switch {
		case done && run.Barriers[phase].Verdict == schedule.BarrierDegraded:
			steps = append(steps, s.Paint(text.Yellow, "✓ ")+string(phase))
		case done && used:
			steps = append(steps, s.Paint(text.Green, "✓ ")+string(phase))
		case phase == run.Phase && !done:
			steps = append(steps, s.Paint(report.Tone(string(run.Standing())), "● ")+s.Paint(text.Bold, string(phase)))
		case used:
			steps = append(steps, s.Paint(text.Faint, "○ "+string(phase)))
		default:
			steps = append(steps, s.Paint(text.Faint, "– "+string(phase)))
		}
	}
	if run.Invoked.Task != "" { // a task has no plan whose phases could be followed
		steps = nil
	}
	own := ""
	if i := slices.IndexFunc(run.Running(), func(j *schedule.Job) bool { return j.Worker == "" }); i >= 0 && run.Live {
		own = s.Paint(text.Cyan, report.Activity(run.Running()[i].JobStarted))
	} else if run.Place > 0 && run.Standing() == schedule.StatusRunning {
		own = s.Paint(text.Cyan, "number "+strconv.Itoa(run.Place)+" in the queue")
	}
	return m.spread(strings.Join(steps, "  "), own)
}

func (m *model) progress() string {
	counts := map[schedule.TaskStatus]int{}
	counted := slices.DeleteFunc(slices.Clone(m.Run.Tasks), (*schedule.Task).DroppedOut)
	for _, t := range counted {
		counts[report.Standing(m.Run, t)]++
	}
	total := len(counted)
	tally := []string{fmt.Sprintf("%d/%d passed", counts[schedule.TaskPassed], total)}
	width, sum, drawn := min(60, m.screen.Width*3/10), 0, 0
	var bar strings.Builder
	for _, status := range []schedule.TaskStatus{
		schedule.TaskPassed, schedule.TaskFailed, schedule.TaskSkipped, schedule.TaskBlocked, schedule.TaskRunning,
	} {
		if counts[status] == 0 {
			continue
		}
		sum += counts[status]
		cells := max(0, sum*width/total-drawn)
		stroke := "━"
		if status == schedule.TaskBlocked || status == schedule.TaskRunning {
			stroke = "─" // not done, and seen to be so without colour
		}
		bar.WriteString(m.screen.Paint(report.Tone(string(status)), strings.Repeat(stroke, cells)))
		drawn += cells
		if status != schedule.TaskPassed {
			tally = append(tally, m.screen.Paint(report.Tone(string(status)), fmt.Sprintf("%d %s", counts[status], status)))
		}
	}
	return bar.String() + m.screen.Paint(text.Faint, strings.Repeat("─", width-drawn)) + "  " + strings.Join(tally, ", ")
}

// rows draws the column heads and the workers. The columns' widths depend on
// the plan and the window alone, so they hold still as the run goes on.
func (m *model) rows(tasks []*schedule.Task, selected *schedule.Task) []string {
	s := m.screen
	idWidth, costWidth := len("WORKER"), 0
	for _, t := range m.Run.AllTasks {
		idWidth = max(idWidth, min(lipgloss.Width(t.ID), s.Width/4))
		if t.Spec.Agent != "" || m.Run.CostUSD > 0 {
			costWidth = 8
		}
	}
	right := func(cell string, width int) string { return lipgloss.PlaceHorizontal(width, lipgloss.Right, cell) }
	row := func(lead, id, status, attempt, elapsed, cost, latest string) string {
		line := lead + text.Pad(id, idWidth+2) + text.Pad(status, 8) + right(attempt, 3) + right(elapsed, 8)
		if costWidth > 0 {
			line += right(cost, costWidth)
		}
		return line + "  " + latest
	}
	lines := []string{s.Paint(text.Faint, row("    ", "WORKER", "STATUS", "TRY", "TIME", "COST", "LATEST"))}
	for _, t := range tasks {
		status := report.Standing(m.Run, t)
		cursor, id := "  ", text.Screen{Width: idWidth}.Fit(t.ID)
		if t == selected {
			cursor, id = s.Paint(text.Bold, "› "), s.Paint(text.Bold, id)
		}
		var attempt, elapsed, cost string
		if len(t.Jobs) > 0 {
			attempt, elapsed = strconv.Itoa(t.Current().Number), clock(m.elapsed(t))
		}
		if usd := report.Usage(t.Jobs).CostUSD; usd != nil {
			cost = text.Dollars(*usd)
		}
		lines = append(lines, row(cursor+report.Mark(s, status)+" ", id, s.Paint(report.Tone(string(status)), string(status)), attempt, elapsed, cost, m.latest(t)))
	}
	return lines
}

func (m *model) elapsed(t *schedule.Task) (total time.Duration) {
	for _, j := range t.Jobs {
		end := j.FinishedAt
		if j.Result == nil {
			end = m.until()
		}
		total += end.Sub(j.StartedAt)
	}
	return total
}

func (m *model) latest(t *schedule.Task) string {
	s, said := m.screen, report.LastWord(t)
	if n := len(t.Jobs); n > 0 && t.Jobs[n-1].Result == nil && t.Jobs[n-1].Kind != job.Work {
		return s.Paint(text.Cyan, report.Activity(t.Jobs[n-1].JobStarted))
	}
	switch others := t.CollidesWith(); {
	case len(others) > 0:
		return s.Paint(text.Yellow, "collides with "+text.List(others, 3)) + text.After(": ", said)
	case t.Group != nil && t.Group.Chosen != nil && (t.SetAside() || t.Status == schedule.TaskPassed):
		return s.Paint(text.Faint, report.CandidateWord(m.Run, t)) + text.After(": ", said)
	case t.Reason != "":
		return s.Paint(report.Tone(string(t.Status)), string(t.Reason)+": ") + said
	case said == "" && t.Status == schedule.TaskPassed:
		return s.Paint(text.Faint, text.Count(len(t.Result().Files), "file")+" changed")
	case said == "" && t.Status == schedule.TaskPlanned && len(t.Spec.DependsOn) > 0:
		return s.Paint(text.Faint, "after "+text.List(t.Spec.DependsOn, 3))
	}
	return said
}

// detail spells out what the selected worker's row had to cut, the most urgent first.
func (m *model) detail(t *schedule.Task) []string {
	s := m.screen
	files := text.Each(t.Result().Files[:min(len(t.Result().Files), 50)], func(f job.FileChange) string { return text.Path(f.Path) })
	why := "Cause"
	if report.Asks(t) {
		why = "Asks"
	}
	var lines []string
	for _, entry := range [][2]string{
		{why, t.Detail}, {"Told", told(t)}, {"Task", cmp.Or(t.Spec.Goal, t.Spec.Run, t.Spec.Branch)}, {"Report", t.Report.Summary}, {"Files", strings.Join(files, ", ")},
	} {
		if value := text.Clip(strings.TrimSpace(text.Block(entry[1])), 2000); value != "" {
			hung := s.Hang(text.Pad(s.Paint(text.Faint, entry[0]), 8), strings.ReplaceAll(value, "\t", "    "))
			lines = append(lines, strings.Split(hung, "\n")...)
		}
	}
	return lines
}

// told lists the last few messages to t, the latest first.
func told(t *schedule.Task) string {
	messages := t.Messages()
	slices.Reverse(messages)
	return strings.Join(text.Each(messages[:min(len(messages), 3)], func(m schedule.Message) string {
		return "(" + report.MessageState(text.Screen{}, m) + ") " + text.Clip(text.Line(m.Text), 200)
	}), "\n")
}

func (m *model) listFooter() string {
	if m.prompt != nil && m.notice != "" {
		return m.footer()
	}
	if m.prompt != nil {
		return m.prompt.line(m.screen)
	}
	keys := []string{"↑↓", "move", "l", "log", "d", "diff"}
	if listeners, _ := (schedule.Tell{All: true}).Listeners(m.Run.State); len(listeners) > 1 {
		keys = append(keys, "t/T", "tell one/all")
	} else if len(listeners) == 1 {
		keys = append(keys, "t", "tell")
	}
	if slices.ContainsFunc(m.Run.Tasks, report.Asks) {
		keys = append(keys, "a", m.screen.Paint(text.Yellow, "answer"))
	} else if slices.ContainsFunc(m.Run.Tasks, answerable) {
		keys = append(keys, "a", m.screen.Paint(text.Yellow, "approve"))
	}
	if slices.ContainsFunc(m.Run.Groups, (*schedule.Group).AwaitsPick) {
		keys = append(keys, "p", m.screen.Paint(text.Yellow, "pick"))
	} else if len(m.Run.Groups) > 0 {
		keys = append(keys, "p", "pick")
	}
	if len(m.jobsOf(nil)) > 0 {
		keys = append(keys, "v", "validation")
	}
	if m.Driving {
		return m.footer(append(keys, "ctrl+c", "stop")...)
	}
	return m.footer(append(keys, "q", "quit")...)
}

// footer is the notice, if any, and then keys, each followed by what it does.
func (m *model) footer(keys ...string) string {
	var hints []string
	if m.notice != "" {
		hints = append(hints, m.screen.Paint(text.Yellow, m.notice))
	}
	for pair := range slices.Chunk(keys, 2) {
		hints = append(hints, pair[0]+" "+m.screen.Paint(text.Faint, pair[1]))
	}
	return strings.Join(hints, "   ")
}

// spread puts left and right at the edges of a line, and cuts left to fit.
func (m *model) spread(left, right string) string {
	room := max(1, m.screen.Width-lipgloss.Width(right)-1)
	return text.Pad(text.Screen{Width: room}.Fit(left), room+1) + right
}

// padded cuts or fills lines to exactly height.
func padded(lines []string, height int) []string {
	exact := make([]string, height)
	copy(exact, lines)
	return exact
}
