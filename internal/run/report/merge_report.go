package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// maxListedPaths bounds a list of paths in prose; delegation.json has them all.
const maxListedPaths = 20

// MergeReport returns the text of merge-report.md, for the person whose run it is.
// See also [PublicReport].
func MergeReport(run *store.Run) (string, error) { return mergeReport{run: run}.render() }

type mergeReport struct {
	run    *store.Run
	public bool
}

// private returns s unless the report is public. It is for text that may hold
// what a command printed or a person said.
func (r mergeReport) private(s string) string {
	if r.public {
		return ""
	}
	return s
}

func (r mergeReport) render() (string, error) {
	run := r.run
	return render(run.Root, "worker-merge-report.md", r.overview(),
		section{"Worker Status Table", []string{r.statusTable()}},
		section{"Accepted Worker Outputs", text.Each(withStatus(run, schedule.TaskPassed), r.accepted)},
		section{"Rejected Or Blocked Worker Outputs", r.rejected()},
		section{"Conflict Summary", conflictSummary(run)},
		section{"Gap Summary", []string{bullets(gaps(run))}},
		section{"Controller Adjudication", adjudication(run)},
		section{"Canonical Output Update Plan", updatePlan(run)},
		section{"Final Review Request", r.finalReviewRequest()},
	)
}

func (r mergeReport) overview() string {
	run := r.run
	return bullets([]string{
		text.After("Goal: ", inline(run.Plan.Goal)),
		fmt.Sprintf("Run: %s, %s; barrier %s", code(run.ID), StatusWord(run), run.Barrier()),
		text.After("Detail: ", inline(r.private(run.Detail))),
		fmt.Sprintf("Target: %s at %s", code(run.Plan.Target), code(text.ShortID(Base(run)))),
		text.After("Sandbox: ", sandboxes(run)),
		text.After("Usage: ", DescribeUsage(Usage(run.Jobs))),
	})
}

// sandboxes says what confined the workers that ran.
func sandboxes(run *store.Run) string {
	confined := map[string][]string{}
	var names []string
	for _, t := range run.Tasks {
		if t.Work == nil || t.Spec.Branch != "" {
			continue
		}
		name := "none"
		for _, j := range t.Jobs {
			if j.Kind == job.Work && j.Result != nil { // a later check of the work may have run nothing
				name = cmp.Or(inline(j.Result.Sandbox), "none")
			}
		}
		names = text.Distinct(names, []string{name})
		confined[name] = append(confined[name], inline(t.ID))
	}
	if len(names) == 1 {
		return names[0]
	}
	return strings.Join(text.Each(names, func(name string) string { return name + " for " + text.List(confined[name], 5) }), "; ")
}

func (r mergeReport) statusTable() string {
	var rows [][]string
	for _, t := range r.run.Tasks {
		notes := cmp.Or(r.private(remark(t)), string(t.Reason), inline(text.Clip(text.FirstLine(t.Report.Summary), 300)))
		rows = append(rows, []string{inline(t.ID), string(Standing(r.run, t)), confidence(t.Report.Confidence), notes})
	}
	return table([]string{"Worker", "Status", "Confidence", "Notes"}, rows)
}

func confidence(c *float64) string {
	if c == nil {
		return ""
	}
	return strconv.FormatFloat(*c, 'g', -1, 64)
}

func (r mergeReport) accepted(t *schedule.Task) string {
	return titled(inline(t.ID), cmp.Or(r.account(t, t.Feedback), "Passed, with nothing to report."))
}

// account is what t did and said, what others said of it, and how its checks went.
func (r mergeReport) account(t *schedule.Task, refusals []job.Feedback) string {
	refused := text.Each(refusals, func(f job.Feedback) string {
		return text.Join(": ", fmt.Sprintf("Attempt %d was refused", f.Attempt), inline(text.FirstLine(r.private(f.Feedback))))
	})
	facts := slices.Concat(work(r.run, t), r.said(t), r.reviewed(Verdicts(t)), declined(t), refused)
	return text.Join("\n\n", bullets(facts), checkTable(t.Result().Checks))
}

func (r mergeReport) rejected() []string {
	return text.Each(withStatus(r.run, schedule.TaskFailed, schedule.TaskBlocked, schedule.TaskSkipped), func(t *schedule.Task) string {
		earlier := t.Feedback
		if t.Status == schedule.TaskFailed && len(earlier) > 0 {
			earlier = earlier[:len(earlier)-1]
		}
		cause, more, _ := strings.Cut(strings.TrimSpace(r.private(t.Detail)), "\n")
		violations := text.Each(t.Violations, func(v job.Violation) []string {
			return []string{pathCode(v.Path), v.Rule, code(v.Pattern), code(text.ShortID(v.Commit))}
		})
		return titled(fmt.Sprintf("%s: %s (%s)", inline(t.ID), t.Status, t.Reason),
			inline(cause), quoted(more),
			table([]string{"Path", "Rule", "Pattern", "Commit"}, violations),
			r.account(t, earlier))
	})
}

// work is what git says that t did.
func work(run *store.Run, t *schedule.Task) []string {
	result := t.Result()
	facts := []string{text.After("Goal: ", inline(t.Spec.Goal))}
	if len(result.Files) == 0 {
		return facts
	}
	commit := code(text.ShortID(result.Commit))
	if branch := run.Branch(t); branch != "" {
		commit += " on " + code(branch)
	}
	return append(facts, "Commit: "+commit, text.Count(len(result.Files), "file")+": "+paths(result.Paths()))
}

func paths(list []string) string { return text.List(text.Each(list, pathCode), maxListedPaths) }

// said is what t says that it did, and where git disagrees.
func (r mergeReport) said(t *schedule.Task) []string {
	report := t.Report
	facts := slices.Concat(
		[]string{text.After("Report: ", inline(report.Summary))},
		text.Each(report.Findings, func(f job.Finding) string { return "Finding: " + finding(f) }),
		text.Each(report.Warnings, func(warning string) string { return "Warning: " + inline(warning) }),
		text.Each(t.Answers, func(a job.Answer) string {
			return r.private("Asked: " + inline(a.Question) + " Answer: " + inline(a.Answer))
		}),
	)
	if len(report.FilesTouched) > 0 && t.Work != nil {
		written := t.Result().Paths()
		facts = append(facts,
			text.After("Changed, but not in its `files_touched`: ", paths(without(written, report.FilesTouched))),
			text.After("In its `files_touched`, but not changed: ", paths(without(report.FilesTouched, written))))
	}
	return facts
}

func without(all, excluded []string) []string {
	skip := map[string]bool{}
	for _, path := range excluded {
		skip[strings.TrimPrefix(path, "./")] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(path string) bool { return skip[strings.TrimPrefix(path, "./")] })
}

func finding(f job.Finding) string {
	var where string
	if f.File != "" {
		where = code(place(f.File, f.Line))
	}
	if f.Severity != "" {
		where = text.Join(" ", where, "("+inline(f.Severity)+")")
	}
	return text.Join(": ", where, inline(f.Summary))
}

func (r mergeReport) reviewed(verdicts []Verdict) []string {
	return text.Each(verdicts, func(v Verdict) string {
		line := fmt.Sprintf("%s review: %s", inline(v.Reviewer), v.Decision)
		// A command's finding is its output, and a person's is their word to the worker.
		if r.public && (v.Reviewer == plan.HumanReview || v.byCommand) {
			return line
		}
		return strings.Join(append([]string{line}, text.Each(v.Findings, finding)...), "\n  - ")
	})
}

// declined lists the findings that t chose not to apply, in any attempt.
func declined(t *schedule.Task) []string {
	var lines []string
	for _, j := range t.Jobs {
		if j.Kind != job.Work || j.Result == nil {
			continue
		}
		for _, d := range j.Result.Report.Dispositions {
			if !d.Applied {
				lines = append(lines, "Declined: "+inline(d.Finding)+" ("+cmp.Or(inline(d.Reason), "no reason given")+")")
			}
		}
	}
	return text.Distinct(lines)
}

func checkRow(c job.CheckResult) []string {
	exit := strings.TrimPrefix(exitOf(c), "exit ")
	return []string{code(c.Command), code(text.ShortID(c.Tree)), exit, text.Duration(c.Duration)}
}

func checkTable(checks []job.CheckResult) string {
	return table([]string{"Command", "Tree", "Exit code", "Duration"}, text.Each(checks, checkRow))
}

func gaps(run *store.Run) []string {
	var lines []string
	for _, t := range run.Tasks {
		if status := Standing(run, t); status != schedule.TaskPassed {
			state := text.Join(", ", string(status), string(t.Reason))
			lines = append(lines, text.Join(": ", fmt.Sprintf("%s is not done (%s)", inline(t.ID), state), inline(t.Spec.Goal)))
			continue
		}
		for _, l := range openLimitations(run, t) {
			lines = append(lines, inline(t.ID)+" could not verify: "+inline(limitation(l)))
		}
	}
	return append(lines, handbacks(run)...)
}

func limitation(l job.Limitation) string {
	if l.Affected == "" {
		return l.Reason
	}
	return l.Reason + " (affects " + l.Affected + ")"
}

func updatePlan(run *store.Run) []string {
	pending, head := run.Accepted()
	var lines []string
	for _, landing := range run.Landings {
		lines = append(lines, fmt.Sprintf("%s moved from %s to %s, with %s.", code(run.Plan.Target),
			code(text.ShortID(landing.From)), code(text.ShortID(landing.To.Commit)), cmp.Or(names(landing.Workers), "no work")))
	}
	switch {
	case run.Status == schedule.StatusUndone:
		lines = append(lines, "That was undone.")
	case len(pending) > 0:
		lines = append(lines, fmt.Sprintf("Merged as %s and not yet on %s, in this order: %s.",
			code(text.ShortID(head.Commit)), code(run.Plan.Target), names(text.Each(pending, idOf))))
	case len(lines) == 0:
		lines = append(lines, "No work is ready for "+code(run.Plan.Target)+".")
	}
	return []string{bullets(append(lines,
		text.After("Required outputs, which only synthesizers write: ", paths(run.Plan.RequiredOutputs)),
		text.After("This report is committed at: ", paths(run.Plan.Merge.OutputArtifacts))))}
}

func names(ids []string) string { return text.List(text.Each(ids, inline), 50) }

func (r mergeReport) finalReviewRequest() []string {
	run := r.run
	request := "No final review was asked for."
	if reviewers := run.Plan.FinalReview.Reviewer; len(reviewers) > 0 {
		request = "Asked of " + names(reviewers) + ": accept, revise or block the merged result."
	}
	var rows [][]string
	for _, j := range run.Jobs {
		if j.Kind == job.Validate && j.Result != nil {
			for _, c := range j.Result.Checks {
				rows = append(rows, append(checkRow(c), Activity(j.JobStarted)))
			}
		}
	}
	validation := table([]string{"Command", "Tree", "Exit code", "Duration", "Purpose"}, rows)
	return []string{
		request, bullets(r.reviewed(FinalVerdicts(run))),
		titled("Validation", cmp.Or(validation, whyUnvalidated(run))),
		titled("Notes", r.private(bullets(text.Each(run.Notes, inline)))),
	}
}

// whyUnvalidated says why a run has no validation to show.
func whyUnvalidated(run *store.Run) string {
	if len(run.Plan.Validate) == 0 {
		return "No `validate` command is set, so nothing was validated."
	}
	return "The merged result has not been validated."
}
