package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// packet is one review, done or still awaited.
type packet struct {
	name     string
	reviewer string
	subject  string
	checks   []job.CheckResult
	verdict  job.Verdict // without a Decision until someone has reviewed
}

func packets(run *store.Run) []packet {
	var all []packet
	for _, j := range run.Jobs {
		if j.Kind != job.Review {
			continue
		}
		p := packet{name: string(j.ID), reviewer: j.Role, subject: "merge-report.md, commit " + code(j.Start)}
		if t := run.Task(j.Worker); t != nil {
			p.subject, p.checks = inline(t.ID)+", commit "+code(j.Start), checksOf(t, j.Tree)
		} else if validation := run.Validation(j.Tree); validation != nil {
			p.checks = validation.Result.Checks
		}
		if j.Result != nil && j.Result.Verdict != nil {
			p.verdict = *j.Result.Verdict
		}
		all = append(all, p)
	}
	for _, t := range run.Tasks {
		if !slices.Contains(t.Spec.Review, plan.HumanReview) || !t.Work.Passed() {
			continue
		}
		result := t.Result()
		p := packet{name: "human-" + t.ID, reviewer: plan.HumanReview, subject: inline(t.ID) + ", commit " + code(result.Commit), checks: result.Checks}
		for _, v := range Verdicts(t) {
			if v.Reviewer == plan.HumanReview {
				p.verdict = v.Verdict
			}
		}
		all = append(all, p)
	}
	return all
}

func checksOf(t *schedule.Task, tree string) []job.CheckResult {
	for _, j := range slices.Backward(t.Jobs) {
		if j.Kind.GatesWork() && j.Result != nil && j.Result.Tree == tree {
			return j.Result.Checks
		}
	}
	return nil
}

func (p packet) render(run *store.Run) (string, error) {
	status := "PASS"
	findings := text.Each(p.verdict.Findings, finding)
	var blocking, revisions []string
	if p.verdict.Decision != job.Accept {
		status, revisions = "BLOCK", findings
		for _, f := range p.verdict.Findings {
			if !slices.Contains([]string{"nit", "info", "low", "minor", "note"}, strings.ToLower(f.Severity)) {
				blocking = append(blocking, finding(f))
			}
		}
	}
	return render(run.Root, "worker-review-packet.md", "",
		section{"Review Metadata", []string{bullets([]string{
			"reviewer: " + inline(p.reviewer),
			"worker_plan_run_id: " + run.ID,
			"reviewed_merge_artifact: " + p.subject,
			"review_status: " + cmp.Or(string(p.verdict.Decision), "pending"),
		})}},
		section{"Findings", []string{bullets(findings)}},
		section{"Blocking Issues", []string{bullets(blocking)}},
		section{"Required Revisions", []string{bullets(revisions)}},
		section{"Verification Evidence", []string{checkTable(p.checks)}},
		section{"Verdict", []string{bullets([]string{"status: " + status, strings.TrimSpace("confidence: " + confidence(p.verdict.Confidence))})}},
	)
}
