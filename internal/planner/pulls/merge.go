package pulls

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// mergeBase makes doc the plan that merges the head into the base, as `orch merge` would.
// That way round, the gates judge what the pull request changes, and not what the base has gained.
func (p *pull) mergeBase(doc *plan.Draft, r round) {
	doc.Workers = []plan.Worker{{ID: "pull-request", Branch: r.Head, AllowedArtifacts: []string{"**"}, AllowEmpty: true, Review: []string{}}}
	doc.Merge.History, doc.FinalReview.Reviewer = plan.HistoryMerge, []string{}
	// A branch cannot be done again, so the last rung is an adjudicator, unless a person reads all work.
	if doc.Merge.Policy == plan.PolicyConflictMatrix && !slices.Contains(doc.Review, plan.HumanReview) {
		doc.Merge.Policy = plan.PolicyAdjudication
		if doc.Merge.Agent == plan.Controller && doc.ControllerRuntime == "" {
			doc.Merge.Agent = cmp.Or(p.req.Agent, doc.Agent)
		}
	}
}

// merged completes the result of a run that [pull.mergeBase] has planned.
func (p *pull) merged(ctx context.Context, run *store.Run, r round, got result) (_ result, err error) {
	t := run.Tasks[0]
	got.ByAgent = slices.ContainsFunc(run.Jobs, func(j *schedule.Job) bool { return j.Role == schedule.RoleAdjudicator })
	var clean *schedule.Merge
	for _, m := range run.Merges {
		if m.Clean() {
			clean = m
		}
	}
	switch {
	case t.Landed():
		got.Commit, err = p.commitMerge(ctx, run, r, run.Base.Tree)
	case t.Reason == job.ReasonValidation && clean != nil:
		got.Broken = &brokenMerge{Head: r.Head, Log: "After merging " + p.Base + ", the branch " + t.Detail}
		got.Broken.Commit, err = p.commitMerge(ctx, run, r, clean.Result.Tree)
	case t.Status == schedule.TaskFailed:
		got.Refusal = "merging " + p.Base + ", since the branch " + text.FirstLine(t.Detail)
	default:
		p.say(p.Base + " is not merged until it or the branch moves: " + text.FirstLine(cmp.Or(run.Detail, string(run.Status))))
	}
	return got, err
}

// commitMerge records tree as a merge of the base into the head, with the parents in git's order.
func (p *pull) commitMerge(ctx context.Context, run *store.Run, r round, tree string) (string, error) {
	return p.repo.WriteKept(ctx, job.MergedRefs(run.ID), func(repo *git.Repo) (string, error) {
		return repo.CommitTree(ctx, git.NewCommit{
			Tree: tree, Parents: []string{r.Head, r.Base}, Sign: p.config.Signs(),
			Message: fmt.Sprintf("Merge %s into %s\n\nOrch-Run: %s\n", p.Base, p.Branch, run.ID),
		})
	})
}
