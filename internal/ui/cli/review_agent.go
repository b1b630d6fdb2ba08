package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/ui/diffview"
)

// reviewByAgent has the reviewers read a change now. What they say is shown,
// and changes no run.
func reviewByAgent(cmd *cobra.Command, repo *git.Repo, name string, opts reviewOptions) error {
	r, _, err := findReview(cmd, repo, cmp.Or(name, "HEAD"), opts)
	if err != nil {
		return err
	}
	change := r.Changes[0]
	if change.Unfinished != "" {
		return fmt.Errorf("%s is still at work: review it when its attempt has ended", change.Name)
	}
	if change.Diff.Commit == "" || change.Diff.Commit == change.Diff.Base {
		return fmt.Errorf("%s has no changes to review: name a worker or a branch that has", change.Name)
	}
	settings, err := reviewSettings(cmd, repo, opts.run, change)
	if err != nil {
		return err
	}
	reading := local.Reading{
		Plan: settings, Worker: taskOf(change, settings), Agent: opts.agent, Target: cmp.Or(change.Target, change.Diff.Base),
		Subject: job.Change{Base: change.Diff.Base, Commit: change.Diff.Commit}, Checks: change.Checks,
		Started: func(role string) { fmt.Fprintf(cmd.ErrOrStderr(), "Asking for the %s review...\n", role) },
	}
	opinions, err := local.Read(cmd.Context(), repo, reading)
	if err != nil {
		return err
	}
	change.Verdicts = nil
	for _, opinion := range opinions {
		change.Verdicts = append(change.Verdicts, report.Verdict{Reviewer: opinion.Role, Verdict: opinion.Verdict})
	}
	if err := showReview(cmd, repo, r, opts); err != nil {
		return err
	}
	if slices.ContainsFunc(change.Verdicts, func(v report.Verdict) bool { return v.Decision != job.Accept }) {
		return exitRefused
	}
	return nil
}

// reviewSettings are those of the plan that the change comes from, or else of
// the repository's own plan, or else its configuration.
func reviewSettings(cmd *cobra.Command, repo *git.Repo, runID string, change *diffview.Change) (*plan.Plan, error) {
	path := filepath.Join(repo.Top, plan.DefaultFile)
	run, err := store.Of(repo).Open(runID)
	if err == nil && (run.Task(change.Name) != nil || change.Branch == run.IntegrationBranch()) {
		path = cmp.Or(run.PlanPath, path)
	} else if err != nil && !errors.Is(err, store.ErrNone) {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return plan.LoadConfig(repo.Top)
	}
	loaded, err := inspectPlan(cmd, path)
	if err != nil {
		return nil, err
	}
	return loaded.Plan, nil
}

// taskOf is what a change set out to do. For a branch, its commits say.
func taskOf(change *diffview.Change, settings *plan.Plan) plan.Worker {
	w := plan.Worker{
		ID: change.Name, Goal: change.Goal, Run: change.Command, DoneWhen: change.DoneWhen,
		AcceptanceCriteria: change.AcceptanceCriteria, AllowedArtifacts: change.Allowed,
	}
	if i := slices.IndexFunc(settings.Workers, func(planned plan.Worker) bool { return planned.ID == w.ID }); i >= 0 {
		w.Review = settings.Workers[i].Review
	}
	if w.Goal == "" && len(change.Commits) > 0 {
		w.Goal = "What these commits say that they do:"
		for _, commit := range change.Commits {
			w.Goal += "\n- " + commit.Subject
		}
	}
	return w
}
