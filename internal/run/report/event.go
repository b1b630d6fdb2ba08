package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// EventLine is one plain line of progress for an event that has just been
// applied to s, or "" if the event is of no interest to a person.
func EventLine(s *schedule.State, e schedule.Event) string {
	if (s.Invoked.Task != "" || s.Invoked.RoundOf != 0) && routine(s, e.Fact) {
		return ""
	}
	who, what := describeWorkerFact(s, e.Fact)
	if what == "" {
		who, what = describeJobFact(s, e.Fact)
	}
	if what == "" {
		who, what = describeSteering(s, e.Fact)
	}
	if what == "" {
		who, what = describeGroupFact(e.Fact)
	}
	if what == "" {
		what = describeRunFact(s, e.Fact)
	}
	if what == "" {
		return ""
	}
	elapsed := max(0, int(e.Time.Sub(s.ResumedAt).Seconds()))
	return fmt.Sprintf("[%d:%02d] %s", elapsed/60, elapsed%60, text.Clip(text.Line(text.Join(": ", who, what)), 400))
}

func describeRunFact(s *schedule.State, fact schedule.Fact) string {
	switch f := fact.(type) {
	case schedule.Started:
		return fmt.Sprintf("run %s: %s onto %s at %s", f.Run, text.Count(len(s.Tasks), "worker"), s.Plan.Target, text.ShortID(f.Base.Commit))
	case schedule.Resumed:
		return text.Join("; ", "continuing run "+s.Run, text.After("trying again: ", text.List(f.Renewed, 5)))
	case schedule.Replanned:
		return text.Join("; ", "the plan has changed",
			text.After("to run again: ", text.List(f.Rerun, 5)), text.After("to be moved to a new start: ", text.List(f.Replay, 5)),
			text.After("to check again: ", text.List(f.Recheck, 5)))
	case schedule.Rebased:
		return fmt.Sprintf("%s has moved to %s", s.Plan.Target, text.ShortID(f.Base.Commit))
	case schedule.Queued:
		if f.Place > 0 {
			return fmt.Sprintf("number %d in the queue for %s", f.Place, s.Plan.Target)
		}
	case schedule.BarrierJudged:
		return fmt.Sprintf("%s phase: %d of %d passed", f.Phase, f.Passed, f.Total)
	case schedule.Overlapped:
		return "note: " + f.Note()
	case schedule.Collided:
		return "note: " + f.Note()
	case schedule.Noted:
		return "note: " + f.Text
	case schedule.Halted:
		if len(s.Running()) > 0 {
			return "stopping; saving the work of " + text.Count(len(s.Running()), "job")
		}
	case schedule.Stopped:
		return text.Join(": ", string(f.Status), text.FirstLine(f.Detail))
	case schedule.Landed:
		if onlyReads(s) {
			return "finished with nothing to land"
		}
		return fmt.Sprintf("landed on %s at %s", s.Plan.Target, text.ShortID(f.To.Commit))
	case schedule.Proposed:
		return text.Join(": ", "proposed", cmp.Or(f.URL, text.FirstLine(f.Detail)))
	case schedule.Lost:
		return f.Describe(s.Plan.Target)
	case schedule.Undone:
		return text.Join(": ", "undone", text.FirstLine(f.Detail))
	}
	return ""
}

func describeJobFact(s *schedule.State, fact schedule.Fact) (who, what string) {
	switch f := fact.(type) {
	case schedule.JobStarted:
		if f.SharedBy.Run != "" {
			return "", ""
		}
		if f.Kind == job.Work && f.Attempt == 1 {
			return f.Worker, "started"
		}
		return cmp.Or(f.Worker, f.Group), Activity(f)
	case schedule.Reported:
		switch f.Report.Type {
		case job.ReportProgress:
			return s.Job(f.Job).Worker, text.FirstLine(f.Report.Summary)
		case job.ReportHandback:
			return s.Job(f.Job).Worker, text.Join(": ", "leaves undone", text.FirstLine(f.Report.Summary))
		default:
		}
	case schedule.JobFinished:
		return s.Job(f.Job).Worker, describeEnd(s, s.Job(f.Job))
	}
	return "", ""
}

// describeEnd is "" where the decision that follows says it better.
func describeEnd(s *schedule.State, j *schedule.Job) string {
	switch result := j.Result; {
	case result.Outcome == job.Interrupted:
		return Activity(j.JobStarted) + " interrupted"
	case result.Verdict != nil && j.Kind == job.Review:
		return text.Join(": ", Activity(j.JobStarted), string(result.Verdict.Decision))
	case j.SharedBy.Run != "" && j.Tree == s.Base.Tree:
		return text.Join(": ", fmt.Sprintf("without this work, %s %s validate in run %s", s.Plan.Target, result.Outcome, j.SharedBy.Run), text.FirstLine(result.Detail))
	case j.SharedBy.Run != "":
		return text.Join(": ", fmt.Sprintf("validate %s in run %s", result.Outcome, j.SharedBy.Run), text.FirstLine(result.Detail))
	case j.Kind == job.Verify && j.Purpose == schedule.PurposeBase:
		return ""
	case j.Purpose == schedule.PurposeBatch && !j.Passed():
		return "the batch has failed; the queue looks for the cause"
	case j.Kind == job.Validate || j.Kind == job.Verify || j.Kind == job.Resolve:
		ending := fmt.Sprintf("%s in %s", result.Outcome, text.Duration(j.FinishedAt.Sub(j.StartedAt)))
		return text.Join(": ", string(j.Kind)+" "+ending, text.FirstLine(result.Detail))
	}
	return ""
}

func describeWorkerFact(s *schedule.State, fact schedule.Fact) (who, what string) {
	switch f := fact.(type) {
	case schedule.Passed:
		passed := "passed"
		if t := s.Task(f.Worker); t != nil && len(t.Result().Files) > 0 {
			passed += ", " + text.Count(len(t.Result().Files), "file")
		}
		return f.Worker, passed
	case schedule.Refused:
		who = strings.Join(append([]string{f.Worker}, text.Each(f.Also, func(r schedule.Refused) string { return r.Worker })...), ", ")
		if f.Returned {
			return who, text.Join(": ", fmt.Sprintf("refused (%s), goes back to its agent", f.Reason), text.FirstLine(f.Detail))
		}
		if f.Retry {
			return who, text.Join(": ", fmt.Sprintf("refused (%s), will try again", f.Reason), text.FirstLine(f.Detail))
		}
		return who, text.Join(": ", fmt.Sprintf("failed (%s)", f.Reason), text.FirstLine(f.Detail))
	case schedule.Blocked:
		what = text.Join(": ", fmt.Sprintf("blocked (%s)", f.Reason), text.Clip(text.FirstLine(f.Detail), 250))
		if t := s.Task(f.Worker); t != nil {
			what += " → " + firstSteps(t)[0].Command
		}
		return f.Worker, what
	case schedule.Suspected:
		return f.Worker, "turns validate red; unless the rest of the work mends that, it will be refused"
	case schedule.Merged:
		if f.Clean() && len(f.Settled) > 0 {
			return f.Worker, describeSettled(f.Settled)
		}
	case schedule.Unsettled:
		return f.Worker, text.Join(": ", f.Key.LastRung().Describe()+" was refused", text.FirstLine(f.Detail))
	case schedule.Skipped:
		return f.Worker, "skipped: " + f.Dependency + " did not pass"
	case schedule.Invalidated:
		return f.Worker, "starts over: " + f.Detail
	case schedule.Outdated:
		return f.Worker, "keeps its work for a new start: " + f.Detail
	case schedule.Adopted:
		return f.Worker, "taking commit " + text.ShortID(f.Commit)
	case schedule.Answered:
		return f.Worker, text.Join(": ", "answered by "+cmp.Or(f.By, "you"), text.FirstLine(f.Answer.Answer))
	case schedule.Allowed:
		return f.Worker, text.After("may now write ", text.Paths(f.Patterns, 5))
	case schedule.Approved:
		return f.Worker, "approved"
	}
	return "", ""
}
