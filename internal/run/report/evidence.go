package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// Standing is the status to show for w: nobody works in a run that was killed.
func Standing(run *store.Run, w *schedule.Task) schedule.TaskStatus {
	if w.Status == schedule.TaskRunning && run.Standing() != schedule.StatusRunning {
		return schedule.TaskPlanned
	}
	return w.Status
}

// Asks reports whether w waits for an answer.
func Asks(w *schedule.Task) bool {
	return w.Status == schedule.TaskBlocked && w.Reason == job.ReasonQuestion
}

// lastLanding is the landing that the run rests at, or nil.
func lastLanding(run *store.Run) *schedule.Landed {
	if run.Status != schedule.StatusLanded || len(run.Landings) == 0 {
		return nil
	}
	return &run.Landings[len(run.Landings)-1]
}

// Base is the commit that the run's work is, or last was, merged onto.
func Base(run *store.Run) string {
	if n := len(run.Landings); n > 0 && run.Landings[n-1].To == run.Base {
		return run.Landings[n-1].From
	}
	return run.Base.Commit
}

// Validation returns the validate commands as they last ran on the tree that
// landed or would land. A verdict on any other tree is no evidence.
func Validation(run *store.Run) []job.CheckResult {
	_, head := run.Accepted()
	validation := run.Validation(head.Tree)
	for _, landing := range slices.Backward(run.Landings) {
		if validation == nil && landing.To.Tree == head.Tree {
			validation, head.Tree = run.Validation(landing.Validated), landing.Validated
		}
	}
	if validation == nil || len(run.Plan.Validate) == 0 {
		return nil
	}
	return validation.Result.Checks
}

// Usage adds up what jobs reported. The cost is nil if none reported one.
func Usage(jobs []*schedule.Job) job.Usage {
	var total job.Usage
	for _, j := range jobs {
		if j.Result == nil {
			continue
		}
		used := j.Result.Usage
		total.InputTokens += used.InputTokens
		total.OutputTokens += used.OutputTokens
		total.CachedTokens += used.CachedTokens
		total.Steps += used.Steps
		if used.CostUSD != nil {
			total.CostUSD = cmp.Or(total.CostUSD, new(float64))
			*total.CostUSD += *used.CostUSD
		}
	}
	return total
}

// DescribeUsage words tokens and cost, or is "" if neither was reported.
func DescribeUsage(u job.Usage) string {
	var parts []string
	if u.InputTokens+u.OutputTokens > 0 {
		parts = append(parts, fmt.Sprintf("%s tokens in, %s out", text.Number(u.InputTokens), text.Number(u.OutputTokens)))
	}
	if u.CostUSD != nil {
		parts = append(parts, text.Dollars(*u.CostUSD))
	}
	return strings.Join(parts, ", ")
}

// Verdict is one reviewer's latest word on some work.
type Verdict struct {
	Reviewer string `json:"reviewer"`
	// Tree is what the reviewer read.
	Tree string `json:"tree,omitempty"`
	job.Verdict

	byCommand bool
}

// Verdicts returns each reviewer's verdict on w's present diff.
func Verdicts(w *schedule.Task) []Verdict {
	var verdicts []Verdict
	for _, v := range verdictsOf(w.Jobs) {
		if v.Tree == w.Result().Tree || w.HasDiffOf(v.Tree) {
			verdicts = append(verdicts, v)
		}
	}
	objected := slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Decision != job.Accept })
	human := Verdict{Reviewer: plan.HumanReview, Tree: w.Result().Tree}
	switch {
	case !slices.Contains(w.Spec.Review, plan.HumanReview) || objected:
	case w.Status == schedule.TaskPassed:
		human.Decision = job.Accept
		verdicts = append(verdicts, human)
	case w.Reason == job.ReasonReview && w.Status != schedule.TaskBlocked && !w.RefusedByFinalReview():
		human.Decision, human.Findings = job.Block, []job.Finding{{Summary: w.Detail}}
		if w.Status == schedule.TaskPlanned {
			human.Decision = job.Revise
		}
		verdicts = append(verdicts, human)
	}
	return verdicts
}

// FinalVerdicts returns each final reviewer's latest verdict.
func FinalVerdicts(run *store.Run) []Verdict { return verdictsOf(run.FinalReviews()) }

func verdictsOf(jobs []*schedule.Job) []Verdict {
	var verdicts []Verdict
	for _, j := range jobs {
		if j.Kind != job.Review || j.Result == nil || j.Result.Verdict == nil {
			continue
		}
		verdict := Verdict{Reviewer: j.Role, Tree: j.Tree, Verdict: *j.Result.Verdict, byCommand: j.Result.Executor == "run"}
		if i := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Reviewer == j.Role }); i >= 0 {
			verdicts[i] = verdict
		} else {
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts
}

// CheckPassed reports whether a command said yes.
func CheckPassed(c job.CheckResult) bool { return c.ExitCode == 0 && !c.TimedOut }

func exitOf(c job.CheckResult) string {
	if c.TimedOut {
		return "timed out"
	}
	return fmt.Sprintf("exit %d", c.ExitCode)
}

func filesOf(r job.Result) []string {
	paths := make([]string, len(r.Files))
	for i, f := range r.Files {
		paths[i] = f.Path
	}
	return paths
}

// LastWord is one safe line on where w stands: its cause, or else its latest report.
func LastWord(w *schedule.Task) string {
	return text.Clip(text.FirstLine(cmp.Or(w.Detail, w.Report.Summary, w.Report.Question)), 300)
}

// Activity says in a word or two what a job is for.
func Activity(j schedule.JobStarted) string {
	switch {
	case j.Kind == job.Review && j.Worker == "":
		return "final " + text.Line(j.Role) + " review"
	case j.Kind == job.Review:
		return text.Line(j.Role) + " review"
	case j.Kind == job.Resolve:
		return "resolving conflicts (" + j.Role + ")"
	case j.Kind == job.Verify:
		return "verifying a settled conflict"
	case j.Kind == job.Consult:
		return "asking the controller"
	case j.Replays != "":
		return "checking replayed work"
	case j.Kind == job.Check:
		return "checking existing work"
	case j.Kind == job.Work:
		return fmt.Sprintf("attempt %d", j.Attempt)
	case j.Purpose == schedule.PurposeAhead:
		return "validating what has finished"
	case j.Purpose == schedule.PurposeBase:
		return "validating the base"
	case j.Purpose == schedule.PurposeBisect:
		return "bisecting the merges"
	case j.Purpose == schedule.PurposeConfirm:
		return "confirming the failure"
	}
	return "validating the merged result"
}

func mapped[T any](items []T, describe func(T) string) []string {
	described := make([]string, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return described
}

func withStatus(run *store.Run, statuses ...schedule.TaskStatus) []*schedule.Task {
	var workers []*schedule.Task
	for _, w := range run.Tasks {
		if slices.Contains(statuses, Standing(run, w)) {
			workers = append(workers, w)
		}
	}
	return workers
}

func idOf(w *schedule.Task) string { return w.ID }
