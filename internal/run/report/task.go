package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// TaskSummary is [Summary] for a run of `orch run`: what has become of each task, and what to type.
func TaskSummary(ctx context.Context, w io.Writer, repo *git.Repo, run *store.Run) error {
	s := summary{run: run, Screen: text.ScreenOf(w)}
	for _, t := range currentTasks(run) {
		if t.Contends() {
			continue
		}
		s.lines = append(s.lines, s.taskHeadline(t))
		s.indent(s.taskBody(t, diffStat(ctx, repo, t)))
	}
	s.section("Candidates", s.candidates())
	if detail := runDetail(run); detail != "" {
		s.lines = append(s.lines, "", detail)
	}
	s.section("Messages", s.messages())
	s.section("Left open", s.wrapped(leftOpen(run)))
	s.section("Notes", s.wrapped(run.Notes))
	if steps := NextSteps(run); len(steps) > 0 {
		s.lines = append(s.lines, "")
		s.indent(StepLines(s.Screen, steps))
	}
	_, err := io.WriteString(w, strings.TrimPrefix(strings.Join(s.lines, "\n"), "\n")+"\n")
	return err
}

func (s *summary) indent(lines []string) {
	for _, line := range lines {
		s.lines = append(s.lines, "  "+strings.ReplaceAll(line, "\n", "\n  "))
	}
}

// currentTasks leaves out the tasks that landed before the run last went on.
func currentTasks(run *store.Run) []*schedule.Task {
	return slices.DeleteFunc(slices.Clone(run.Tasks), func(t *schedule.Task) bool {
		last := lastLanding(run)
		return t.Landed() && (last == nil || len(last.Workers) > 0 && !slices.Contains(last.Workers, t.ID))
	})
}

// runDetail is why the run has stopped, unless that only repeats how its tasks stand.
func runDetail(run *store.Run) string {
	switch {
	case run.StoppedForTasks && run.Status == schedule.StatusWaiting:
		return ""
	case run.Status == schedule.StatusBlocked && len(withStatus(run, schedule.TaskPassed)) == 0 && len(withStatus(run, schedule.TaskFailed)) > 0:
		return ""
	}
	return strings.TrimSpace(text.Block(run.Detail))
}

// TaskStanding says in a few words how a task stands, as the rest of a sentence that starts with its id.
func TaskStanding(run *store.Run, t *schedule.Task) string {
	target, status := text.Line(run.Plan.Target), run.Standing()
	switch {
	case status == schedule.StatusUndone:
		return "was undone on " + target
	case t.Landed():
		return "has landed on " + target
	case t.Status == schedule.TaskFailed, t.Status == schedule.TaskSkipped:
		return "did not pass (" + string(t.Reason) + ")"
	case status == schedule.StatusAborted:
		return "was aborted"
	case t.Group != nil && t.Group.AwaitsPick():
		return "waits for your pick"
	case t.Status == schedule.TaskBlocked:
		return "waits for you (" + string(t.Reason) + ")"
	case status == schedule.StatusRunning:
		return "is running"
	case t.Status != schedule.TaskPassed:
		return "is not finished"
	case status == schedule.StatusProposed:
		return "is proposed for " + target
	case status == schedule.StatusPaused:
		return "is ready to land on " + target
	}
	return "has passed, but has not landed"
}

func (s *summary) taskHeadline(t *schedule.Task) string {
	var facts []string
	if last := lastLanding(s.run); last != nil && t.Landed() {
		facts = append(facts, text.ShortID(last.To.Commit))
	}
	if n := t.Current().Number; n > 1 {
		facts = append(facts, text.Count(n, "attempt"))
	}
	if n := len(t.Jobs); n > 0 && t.Jobs[n-1].Result != nil {
		facts = append(facts, DescribeUsage(job.Usage{CostUSD: Usage(t.Jobs).CostUSD}))
	}
	headline := Mark(s.Screen, Standing(s.run, t)) + " " + s.Paint(text.Bold, t.ID) + " " + TaskStanding(s.run, t)
	if said := text.Join(" · ", facts...); said != "" {
		headline += "  " + s.Paint(text.Faint, said)
	}
	return headline
}

func (s *summary) taskBody(t *schedule.Task, changes []git.Change) []string {
	if t.Status != schedule.TaskPassed {
		cause, rest, _ := strings.Cut(strings.TrimSpace(cmp.Or(t.Detail, t.Report.Summary)), "\n")
		lines := text.NonEmpty(s.inner().Hang("", text.Clip(text.Line(cause), 500)))
		return slices.Concat(lines, Excerpt(s.inner(), rest, maxExcerptLines), s.statLines(changes))
	}
	var lines []string
	if !t.Landed() {
		lines = text.NonEmpty(s.inner().Hang("", text.Clip(text.Line(t.Report.Summary), 400)))
	}
	return slices.Concat(lines, s.statLines(changes), []string{s.inner().Hang("", s.taskEvidence(t))})
}

// taskEvidence names the checks and the reviews that t's work has passed.
func (s *summary) taskEvidence(t *schedule.Task) string {
	tick := Mark(s.Screen, schedule.TaskPassed) + " "
	passed := text.Each(t.Result().Checks, func(c job.CheckResult) string { return tick + text.Clip(text.Line(c.Command), 100) })
	if len(passed) == 0 && len(Validation(s.run)) == 0 {
		passed = []string{s.Paint(text.Yellow, "! no check ran")}
	}
	for _, v := range Verdicts(t) {
		passed = append(passed, tick+text.Line(v.Reviewer)+" review")
	}
	return strings.Join(passed, "  ")
}

// diffStat is nil if t has no work, or git no longer has it.
func diffStat(ctx context.Context, repo *git.Repo, t *schedule.Task) []git.Change {
	result := t.Result()
	if result.Commit == "" {
		return nil
	}
	changes, _ := repo.DiffStat(ctx, result.Base, result.Commit)
	return changes
}

func (s *summary) statLines(changes []git.Change) []string {
	rows := text.Each(changes[:min(len(changes), maxRows)], func(c git.Change) []string {
		path := text.Path(cmp.Or(c.New.Path, c.Old.Path))
		if c.Status == 'R' {
			path = text.Path(c.Old.Path) + " → " + path
		}
		if c.Binary {
			return []string{path, "binary"}
		}
		return []string{path, s.Paint(text.Green, fmt.Sprintf("+%d", c.Added)) + " " + s.Paint(text.Red, fmt.Sprintf("-%d", c.Deleted))}
	})
	return append(text.Columns(rows), s.more(len(changes))...)
}

// taskSteps is what to do about a run of `orch run` whose work has passed, or nil if it has not.
func taskSteps(run *store.Run) []Step {
	passed := withStatus(run, schedule.TaskPassed)
	if run.Invoked.Task == "" || len(passed) == 0 {
		return nil
	}
	id := text.Word(passed[len(passed)-1].ID)
	read, land := Step{"orch review " + id, "read the diff"}, Step{"orch land " + id, "land it; --pr opens a pull request"}
	if accepted, _ := run.Accepted(); len(accepted) > 1 {
		read.Command, land.Command = "orch review integration --run "+run.Invoked.Task, "orch land --run "+run.Invoked.Task
	}
	if len(run.Pushed) > 0 {
		land = Step{land.Command + " --pr", "add it to the pull request"}
	}
	more := Step{"orch run -c " + id + " TEXT", "ask for more"}
	switch {
	case run.Status == schedule.StatusPaused && !slices.ContainsFunc(passed, func(t *schedule.Task) bool { return !t.Landed() }):
		return []Step{{RunCommand(run), "try again what did not pass"}}
	case run.Status == schedule.StatusPaused, run.Status == schedule.StatusWaiting && (run.Unread || answered(run) && len(passed) == len(run.Tasks)):
		return []Step{read, land, more}
	case run.Status == schedule.StatusWaiting && run.Obstructed:
		return []Step{{land.Command, "land it, once nothing is in the way"}}
	case run.Status == schedule.StatusLanded:
		return []Step{more, {"orch undo --run " + run.Invoked.Task, "take it back"}}
	case run.Status == schedule.StatusProposed:
		return append(followSteps(run), more)
	}
	return nil
}

// routine reports whether the person who has given a task need not hear of a fact
// as it comes: it is bookkeeping, or [TaskSummary] tells it.
func routine(s *schedule.State, fact schedule.Fact) bool {
	switch f := fact.(type) {
	case schedule.Started, schedule.Resumed, schedule.Replanned, schedule.BarrierJudged, schedule.Noted,
		schedule.Stopped, schedule.Landed, schedule.Proposed, schedule.Passed:
		return true
	case schedule.PickAsked:
		return true
	case schedule.Refused:
		t := s.Task(f.Worker)
		return !f.Retry && (t == nil || t.Group == nil)
	case schedule.JobStarted:
		return f.Verified != ""
	case schedule.JobFinished:
		return s.Job(f.Job).Passed()
	}
	return false
}

// OtherTasks writes a line for each task of runs that has not landed, if there is any.
func OtherTasks(w io.Writer, runs []*store.Run) error {
	s := summary{Screen: text.ScreenOf(w)}
	var rows [][]string
	for _, s.run = range runs {
		for _, t := range currentTasks(s.run) {
			rows = append(rows, []string{s.mark(t), TaskStanding(s.run, t), s.Paint(text.Faint, text.Clip(text.FirstLine(t.Spec.Goal), 50))})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	s.section("Other tasks", append(text.Each(text.Columns(rows[:min(len(rows), maxRows)]), s.inner().Fit), s.more(len(rows))...))
	_, err := io.WriteString(w, strings.Join(s.lines, "\n")+"\n")
	return err
}
