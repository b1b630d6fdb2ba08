package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/ui/diffview"
	"github.com/orch/orch/merge"
)

// findReview works out what name stands for, and the run that it may be part of,
// if any. A worker of the latest run comes before a branch, and a branch before a
// worker of an earlier run.
func findReview(cmd *cobra.Command, repo *git.Repo, name string, opts reviewOptions) (*diffview.Review, *store.Run, error) {
	if opts.base != "" || len(opts.allow)+len(opts.forbid) > 0 {
		r, err := reviewBranch(cmd, repo, name, opts)
		return r, nil, err
	}
	runs := store.Of(repo)
	latest, err := control.Meant(cmd.Context(), repo, opts.run)
	if err == nil {
		err = latest.Observe(cmd.Context(), repo)
	}
	if err == nil && name == "" && !opts.json {
		name = taskToShow(latest)
	}
	switch {
	case errors.Is(err, store.ErrNone) && name == "":
		return nil, nil, errors.New("no runs yet: start one with `orch run TEXT`, or name a branch: `orch review BRANCH`")
	case errors.Is(err, store.ErrNone) && opts.run == "":
		r, err := reviewBranch(cmd, repo, name, opts)
		return r, nil, err
	case err != nil:
		return nil, nil, err
	case name == "" && opts.attempts:
		return nil, nil, errors.New("--attempts needs a worker: `orch review` lists them")
	case name == "" && !opts.patch:
		return diffview.OfRun(latest), latest, nil
	case (name == "" || name == "integration" || name == latest.IntegrationBranch()) && !opts.attempts:
		return diffview.OfResult(latest), latest, nil
	}
	if hasWorker(latest, name) {
		r, err := reviewWorker(latest, name, opts)
		return r, latest, err
	}
	r, err := reviewBranch(cmd, repo, name, opts)
	if !errors.Is(err, git.ErrNotFound) {
		return r, latest, err
	}
	if opts.run == "" {
		all, err := runs.All()
		if err != nil {
			return nil, nil, err
		}
		if i := slices.IndexFunc(all, func(run *store.Run) bool { return run.Task(name) != nil || run.Group(name) != nil }); i >= 0 {
			if err := all[i].Observe(cmd.Context(), repo); err != nil {
				return nil, nil, err
			}
			r, err := reviewWorker(all[i], name, opts)
			return r, all[i], err
		}
	}
	return nil, nil, fmt.Errorf("there is no branch %q, and %w", name, latest.NoSuchWorker(name))
}

// taskCalled finds a task by its id, or by the branch that orch made for it.
func taskCalled(run *store.Run, name string) *schedule.Task {
	for _, t := range run.AllTasks {
		if t.ID == name || t.Spec.Branch == "" && run.Branch(t) == name {
			return t
		}
	}
	return run.Task(name)
}

func hasWorker(run *store.Run, name string) bool {
	return taskCalled(run, name) != nil || run.Group(name) != nil
}

// reviewWorker compares the candidates if name is a group's, unless one piece of work is asked for.
func reviewWorker(run *store.Run, name string, opts reviewOptions) (*diffview.Review, error) {
	if g := run.Group(name); g != nil && !opts.attempts && !opts.patch {
		return diffview.OfGroup(run, g), nil
	}
	t := taskCalled(run, name)
	if t == nil {
		return nil, run.NoSuchWorker(name)
	}
	if opts.attempts {
		return diffview.OfAttempts(run, t)
	}
	return diffview.OfWorker(run, t), nil
}

// reviewBranch gives a branch the base, scope and violations that `orch check` would.
func reviewBranch(cmd *cobra.Command, repo *git.Repo, name string, opts reviewOptions) (*diffview.Review, error) {
	ctx := cmd.Context()
	checked, err := guard.Check(ctx, repo, guard.Request{Branch: name, Base: opts.base, Allow: opts.allow, Forbid: opts.forbid}, guard.Committed)
	if err != nil {
		return nil, err
	}
	if opts.attempts {
		return nil, fmt.Errorf("--attempts needs a worker, and %s is a branch: `git log --patch` shows its commits", name)
	}
	for _, warning := range checked.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
	b := &diffview.Change{
		Name: checked.Branch, Branch: checked.Branch, Against: checked.Base, Target: checked.Inspect.Base,
		Diff: diffview.Diff{Base: checked.MergeBase, Commit: checked.Inspect.Commit},
	}
	if checked.Source != "" {
		b.Allowed, b.Forbidden = checked.Inspect.Scope.Allowed, checked.Inspect.Scope.Forbidden
	} else if b.Diff.Base, err = mergeBase(ctx, repo, checked.Inspect); err != nil {
		return nil, err
	}
	for _, v := range checked.Violations {
		b.Violations = append(b.Violations, job.Violation(v))
	}
	return diffview.OfBranch(ctx, repo, b)
}

func mergeBase(ctx context.Context, repo *git.Repo, branch merge.InspectOptions) (string, error) {
	gates := merge.Of(repo)
	defer gates.Close()
	inspection, err := gates.Inspect(ctx, branch)
	return inspection.Base, err
}
