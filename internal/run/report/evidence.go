package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// Standing is the status to show for t: nobody works in a run that was killed.
func Standing(run *store.Run, t *schedule.Task) schedule.TaskStatus {
	if t.SetAside() && t.Status != schedule.TaskFailed {
		return schedule.TaskSkipped
	}
	if t.Status == schedule.TaskRunning && run.Standing() != schedule.StatusRunning {
		return schedule.TaskPlanned
	}
	return t.Status
}

// Asks reports whether t waits for an answer.
func Asks(t *schedule.Task) bool {
	return t.Status == schedule.TaskBlocked && (t.Reason == job.ReasonQuestion || t.Reason == job.ReasonMessage)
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
		if j.Result != nil {
			total.Add(j.Result.Usage)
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

// Verdicts returns each reviewer's verdict on t's present diff.
func Verdicts(t *schedule.Task) []Verdict {
	verdicts := slices.DeleteFunc(verdictsOf(t.Jobs), func(v Verdict) bool { return v.Tree != t.Result().Tree && !t.HasDiffOf(v.Tree) })
	objected := slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Decision != job.Accept })
	human := Verdict{Reviewer: plan.HumanReview, Tree: t.Result().Tree}
	switch {
	case !slices.Contains(t.Spec.Review, plan.HumanReview) || objected:
	case t.Status == schedule.TaskPassed:
		human.Decision = job.Accept
		verdicts = append(verdicts, human)
	case t.Reason == job.ReasonReview && t.Status != schedule.TaskBlocked && !t.RefusedByFinalReview():
		human.Decision, human.Findings = job.Block, []job.Finding{{Summary: t.Detail}}
		if t.Status == schedule.TaskPlanned {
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
func CheckPassed(c job.CheckResult) bool { return c.ExitCode == 0 && !c.TimedOut && !c.Edited }

func exitOf(c job.CheckResult) string {
	switch {
	case c.TimedOut:
		return "timed out"
	case c.Edited:
		return "changed tracked files"
	}
	return fmt.Sprintf("exit %d", c.ExitCode)
}

// LastWord is one safe line on where t stands: its cause, or else its latest report.
func LastWord(t *schedule.Task) string {
	return text.Clip(text.FirstLine(cmp.Or(t.Detail, t.Report.Summary, t.Report.Question)), 300)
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
	case j.Kind == job.Verify && j.Purpose == schedule.PurposeBase:
		return "checking whether the target fails too"
	case j.Kind == job.Verify:
		return "verifying its merge"
	case j.Group != "":
		return "comparing the candidates"
	case j.Kind == job.Consult:
		return "looking for an answer"
	case j.Replays != "":
		return "checking its work on a new start"
	case j.Kind == job.Check:
		return "checking existing work"
	case j.Spare:
		return fmt.Sprintf("attempt %d, in case the last is refused", j.Attempt)
	case j.Kind == job.Work:
		return fmt.Sprintf("attempt %d", j.Attempt)
	case j.SharedBy.Run != "":
		return "validated by run " + j.SharedBy.Run
	}
	return cmp.Or(purposes[j.Purpose], "validating the merged result")
}

var purposes = map[schedule.Purpose]string{
	schedule.PurposeAhead:   "validating what has finished",
	schedule.PurposeBase:    "validating the base",
	schedule.PurposeBatch:   "validating a batch of the queue",
	schedule.PurposeBisect:  "bisecting the merges",
	schedule.PurposePush:    "validating the work on top of what others have pushed",
	schedule.PurposeStack:   "validating a pull request of the stack",
	schedule.PurposeConfirm: "confirming the failure",
}

func withStatus(run *store.Run, statuses ...schedule.TaskStatus) []*schedule.Task {
	return slices.DeleteFunc(slices.Clone(run.Tasks), func(t *schedule.Task) bool { return t.DroppedOut() || !slices.Contains(statuses, Standing(run, t)) })
}

func idOf(t *schedule.Task) string { return t.ID }

// openLimitations returns what t could not verify, less what a validator says
// that it has verified since. A validator's silence settles nothing.
func openLimitations(run *store.Run, t *schedule.Task) []job.Limitation {
	return slices.DeleteFunc(slices.Clone(t.Report.Limitations), func(l job.Limitation) bool {
		settles := func(d job.Disposition) bool { return d.Applied && strings.Contains(d.Finding, l.Reason) }
		return slices.ContainsFunc(run.Tasks, func(v *schedule.Task) bool {
			return v.Spec.Archetype == archetypes.Validator && v.Status == schedule.TaskPassed && slices.ContainsFunc(v.Report.Dispositions, settles)
		})
	})
}
