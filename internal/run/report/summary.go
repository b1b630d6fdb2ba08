package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

const (
	// maxRows is how many entries of a kind the summary shows; the reports hold the rest.
	maxRows = 12
	// With more refusals than maxExplained, each gets one line.
	maxExplained    = 4
	maxExcerptLines = 6
)

// Summary writes how the run stands, with the evidence and what to do next.
func Summary(w io.Writer, run *store.Run) error {
	s := summary{run: run, Screen: text.ScreenOf(w)}
	s.headline()
	s.section("Landed", s.passed(true))
	s.section("Passed", s.passed(false))
	s.section("Candidates", s.candidates())
	s.section("Running", s.running())
	s.section("Not started or not finished", s.planned())
	s.section("Refused", s.stopped(withStatus(run, schedule.TaskFailed, schedule.TaskSkipped)))
	s.section("Waiting for you", s.stopped(withStatus(run, schedule.TaskBlocked)))
	s.section("Messages", s.messages())
	s.section("Settled conflicts", s.settled())
	s.section("Evidence", s.evidence())
	s.section("Left open", s.wrapped(leftOpen(run)))
	s.section("Notes", s.wrapped(run.Notes))
	s.section("Next", StepLines(s.Screen, NextSteps(run)))
	s.lines = append(s.lines, "", s.Paint(text.Faint, "Reports: "+text.Path(text.Relative(run.Root, run.ReportDir()))+"/"), "")
	_, err := io.WriteString(w, strings.Join(s.lines, "\n"))
	return err
}

type summary struct {
	text.Screen
	run   *store.Run
	lines []string
}

func (s *summary) section(title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	s.lines = append(s.lines, "", s.Paint(text.Bold, title))
	for _, line := range lines {
		s.lines = append(s.lines, "  "+strings.ReplaceAll(line, "\n", "\n  "))
	}
}

// inner is the screen that is left of an indented line.
func (s *summary) inner() text.Screen {
	return text.Screen{Colour: s.Colour, Width: max(0, s.Width-2)}
}

func (s *summary) headline() {
	run := s.run
	status, target := run.Standing(), text.Line(run.Plan.Target)
	where := map[schedule.Status]string{
		schedule.StatusLanded:   " on " + target,
		schedule.StatusProposed: " for " + target,
		schedule.StatusUndone:   " on " + target,
		schedule.StatusPaused:   " after the " + string(run.Phase) + " phase",
	}[status]
	where = cmp.Or(where, " in the "+string(run.Phase)+" phase")
	if status == schedule.StatusPaused && run.Phase == archetypes.Synthesize { // the last, which most plans leave empty
		where = " before landing"
	}
	word := StatusWord(run)
	if isEndedRound(run) {
		where = fmt.Sprintf(" as a round of pull request %d", run.Invoked.RoundOf)
		if run.IsMarkedPushed() {
			where += ", and was pushed"
		}
	} else if word == finished {
		where = " with nothing to land"
	}
	score := fmt.Sprintf("%d of %s passed", len(withStatus(run, schedule.TaskPassed)), text.Count(len(slices.DeleteFunc(slices.Clone(run.Tasks), (*schedule.Task).DroppedOut)), "worker"))
	if status != schedule.StatusRunning && status != schedule.StatusProposed && len(run.Landings) == 0 {
		score += "; nothing landed"
	}
	s.lines = append(s.lines, s.Hang("", fmt.Sprintf("Run %s %s%s: %s", run.ID, s.Paint(Tone(string(status)), word), where, score)))
	if answered(run) {
		s.lines = append(s.lines, "No worker waits for you any more.")
	} else if run.Detail != "" {
		s.lines = append(s.lines, strings.ReplaceAll(strings.TrimSpace(text.Block(run.Detail)), "\n", "\n  "))
	}
	facts := text.Join(" · ", s.moved(), text.Duration(run.UpdatedAt.Sub(run.ResumedAt)), DescribeUsage(Usage(run.Jobs)))
	s.lines = append(s.lines, s.Paint(text.Faint, facts))
}

const finished = "finished"

// StatusWord is the run's status for people, who would not call a review or a round landed.
func StatusWord(run *store.Run) string {
	if run.Status == schedule.StatusLanded && onlyReads(run.State) || isEndedRound(run) {
		return finished
	}
	return string(run.Standing())
}

// onlyReads reports whether a run has no worker whose work could land.
func onlyReads(s *schedule.State) bool {
	return !slices.ContainsFunc(s.Tasks, func(t *schedule.Task) bool { return t.Spec.Archetype.Writes() })
}

// moved says how the last landing changed the target.
func (s *summary) moved() string {
	landing := lastLanding(s.run)
	if landing == nil || onlyReads(s.run.State) {
		return ""
	}
	var files []string
	for _, id := range landing.Workers {
		if t := s.run.Task(id); t != nil {
			files = append(files, t.Result().Paths()...)
		}
	}
	slices.Sort(files)
	return fmt.Sprintf("%s..%s · %s changed", text.ShortID(landing.From), text.ShortID(landing.To.Commit), text.Count(len(slices.Compact(files)), "file"))
}

func (s *summary) mark(t *schedule.Task) string {
	return Mark(s.Screen, Standing(s.run, t)) + " " + t.ID
}

// passed lists the accepted work that has landed, or that has not.
func (s *summary) passed(landed bool) []string {
	tasks := slices.DeleteFunc(withStatus(s.run, schedule.TaskPassed), func(t *schedule.Task) bool { return t.Landed() != landed || t.Contends() })
	var rows [][]string
	for _, t := range tasks[:min(len(tasks), maxRows)] {
		what := text.Paths(t.Result().Paths(), 3)
		rows = append(rows, []string{s.mark(t), s.Paint(text.Faint, cmp.Or(what, LastWord(t), "changed nothing"))})
	}
	return append(text.Each(text.Columns(rows), s.inner().Fit), s.more(len(tasks))...)
}

func (s *summary) more(total int) []string {
	if total <= maxRows {
		return nil
	}
	return []string{s.Paint(text.Faint, fmt.Sprintf("and %s more", text.Number(int64(total-maxRows))))}
}

func (s *summary) running() []string {
	if s.run.Standing() != schedule.StatusRunning {
		return nil
	}
	jobs := s.run.Running()
	var rows [][]string
	for _, j := range jobs[:min(len(jobs), maxRows)] {
		row := []string{Mark(s.Screen, schedule.TaskRunning) + " " + cmp.Or(j.Worker, j.Group, "orch"), Activity(j.JobStarted)}
		if t := s.run.Task(j.Worker); t != nil {
			row = append(row, s.Paint(text.Faint, LastWord(t)))
		}
		rows = append(rows, row)
	}
	return append(text.Each(text.Columns(rows), s.inner().Fit), s.more(len(jobs))...)
}

func (s *summary) planned() []string {
	return s.wrapped(text.NonEmpty(text.List(text.Each(withStatus(s.run, schedule.TaskPlanned), idOf), maxRows)))
}

// stopped gives each worker's cause: in full if there are few, else its first line.
func (s *summary) stopped(tasks []*schedule.Task) []string {
	// The causes come before what merely follows from them.
	slices.SortStableFunc(tasks, func(a, b *schedule.Task) int { return cmp.Compare(a.Status, b.Status) })
	shown := tasks[:min(len(tasks), maxRows)]
	var rows [][]string
	for _, t := range shown {
		rows = append(rows, []string{s.mark(t), s.Paint(Tone(string(t.Status)), string(t.Reason)), "."})
	}
	var lines []string
	for i, lead := range text.Columns(rows) {
		cause, rest, _ := strings.Cut(strings.TrimSpace(shown[i].Detail), "\n")
		lines = append(lines, s.inner().Hang(strings.TrimSuffix(lead, "."), text.Clip(text.Line(cause), 500)))
		if len(tasks) <= maxExplained {
			lines = append(lines, Excerpt(s.inner(), rest, maxExcerptLines)...)
		}
	}
	return append(lines, s.more(len(tasks))...)
}

func (s *summary) evidence() []string {
	if len(withStatus(s.run, schedule.TaskPassed)) == 0 && len(s.run.Landings) == 0 {
		return nil // a check of the bare target would read as a verdict on refused work
	}
	lines := CheckLines(s.inner(), Validation(s.run))
	if len(lines) == 0 && s.run.Standing() != schedule.StatusRunning {
		lines = []string{s.inner().Hang("", whyUnvalidated(s.run))}
	}
	var checks, reviews int
	for _, t := range withStatus(s.run, schedule.TaskPassed) {
		checks, reviews = checks+len(t.Result().Checks), reviews+len(Verdicts(t))
	}
	tick := Mark(s.Screen, schedule.TaskPassed) + " "
	if checks > 0 {
		lines = append(lines, tick+text.Count(checks, "verification command")+" passed on the accepted work")
	}
	if reviews > 0 {
		lines = append(lines, tick+text.Count(reviews, "review")+" accepted it")
	}
	for _, v := range FinalVerdicts(s.run) {
		mark := schedule.TaskFailed
		if v.Decision == job.Accept {
			mark = schedule.TaskPassed
		}
		lines = append(lines, fmt.Sprintf("%s final %s review: %s", Mark(s.Screen, mark), text.Line(v.Reviewer), v.Decision))
	}
	return lines
}

// leftOpen lists what accepted workers could not verify, and what any handed back.
func leftOpen(run *store.Run) []string {
	var lines []string
	for _, t := range run.Tasks {
		if t.Status == schedule.TaskPassed {
			lines = append(lines, text.Each(openLimitations(run, t), func(l job.Limitation) string {
				return t.ID + " could not verify: " + text.Line(limitation(l))
			})...)
		}
		lines = append(lines, text.Each(t.Handbacks, func(r job.Report) string { return t.ID + " left this undone: " + text.Line(r.Summary) })...)
	}
	return lines
}

func (s *summary) wrapped(entries []string) []string {
	lines := text.Each(entries[:min(len(entries), maxRows)], func(entry string) string {
		return s.inner().Hang(s.Paint(text.Faint, "·")+" ", text.Clip(strings.TrimSpace(text.Block(entry)), 2000))
	})
	return append(lines, s.more(len(entries))...)
}
