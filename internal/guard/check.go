package guard

import (
	"cmp"
	"context"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/merge"
)

// Extent is how much of a checkout's work is checked.
type Extent int

// Each extent includes those before it.
const (
	Committed Extent = iota
	Staged
	Worktree // untracked files too, unless git ignores them
)

// ruleReadOnly is any change to a tracked file by a worker that may only read.
const ruleReadOnly = "read_only"

// Result is the outcome of a check.
type Result struct {
	Subject
	// MergeBase and Files are empty if nothing was checked.
	MergeBase  string
	Files      []merge.File
	Violations []merge.Violation
	// Refusals are those of the gates other than scope.
	Refusals []gate.Refusal
}

// Check holds a branch to its scope. It changes nothing in the repository.
func Check(ctx context.Context, repo *git.Repo, req Request, extent Extent) (Result, error) {
	if extent == Committed {
		return checkCommits(ctx, repo, req)
	}
	return checkUncommitted(ctx, repo, req, extent)
}

func checkCommits(ctx context.Context, repo *git.Repo, req Request) (Result, error) {
	g, err := open(ctx, repo)
	if err != nil {
		return Result{}, err
	}
	defer g.close()
	subject, err := g.resolve(ctx, req)
	if err != nil {
		return Result{}, err
	}
	findings, err := g.trace(ctx, &subject, req, nil)
	if err != nil {
		return Result{}, err
	}
	held := req.holds(subject)
	if !held && len(findings) == 0 {
		return Result{Subject: subject}, nil
	}
	result, inspection, err := g.inspect(ctx, subject, req)
	if err != nil {
		return Result{}, err
	}
	if !held {
		result.Violations = nil
	} else if len(result.Violations) == 0 {
		if result.Violations, err = g.violationsOfMerge(ctx, result.Inspect, inspection); err != nil {
			return Result{}, err
		}
	}
	result.attribute(findings)
	return result, nil
}

// holds reports whether s answers for itself, and not only for the guarded work in it.
func (req Request) holds(s Subject) bool {
	return s.Source != "" || !req.GuardedOnly && s.Branch != s.Base
}

// inspect holds the commit of s to its scope, and to the other gates.
func (g *guard) inspect(ctx context.Context, s Subject, req Request) (Result, merge.Inspection, error) {
	if req.holds(s) && !req.GuardedOnly && s.task == nil {
		if err := g.addForbiddenToAll(ctx, &s); err != nil {
			return Result{}, merge.Inspection{}, err
		}
	}
	inspection, err := g.gates.Inspect(ctx, s.Inspect)
	if err != nil {
		return Result{}, inspection, err
	}
	result := Result{Subject: s, MergeBase: inspection.Base, Files: inspection.Files, Violations: inspection.Violations}
	if s.readOnly {
		result.Violations = readOnlyViolations(inspection, s.Inspect.Commit)
	}
	result.Refusals, err = g.refusals(ctx, s, inspection)
	return result, inspection, err
}

// attribute adds the violations of the guarded work that r's branch holds, and
// names the scope that the first violation breaks.
func (r *Result) attribute(findings []finding) {
	if len(r.Violations) > 0 {
		r.Source = cmp.Or(r.Source, "forbidden_artifacts")
	}
	for _, f := range beyond(r.Violations, findings) {
		if len(r.Violations) == 0 {
			r.Source, r.Inspect.Scope = f.Source, f.Scope
		}
		r.Violations = append(r.Violations, f.Violations...)
	}
}

// addForbiddenToAll forbids to s what `orch merge` forbids to every branch.
func (g *guard) addForbiddenToAll(ctx context.Context, s *Subject) error {
	r, err := g.rulesAt(ctx, s.base.tip)
	if err != nil {
		return err
	}
	forbidden, err := plan.ForbiddenToAll(r.config, r.planText)
	s.Inspect.Scope = *r.scope(s.Inspect.Scope.Allowed, slices.Concat(s.Inspect.Scope.Forbidden, forbidden))
	return err
}

// violationsOfMerge returns those that only merging work into its base brings
// about: where the base has renamed a file, git applies an edit at the new path.
func (g *guard) violationsOfMerge(ctx context.Context, work merge.InspectOptions, inspection merge.Inspection) ([]merge.Violation, error) {
	if inspection.Base == work.Base || len(inspection.Files) == 0 {
		return nil, nil
	}
	merged, err := g.gates.Merge(ctx, merge.Options{Onto: work.Base, Commit: work.Commit, Base: inspection.Base, DryRun: true})
	if err != nil {
		return nil, err
	}
	change, err := g.compare(ctx, work.Base, merged.Tree, work.Scope)
	for i := range change.Violations {
		change.Violations[i].Commit = work.Commit
	}
	return change.Violations, err
}

// refusals runs the gates as a run would that merges the branch.
func (g *guard) refusals(ctx context.Context, s Subject, inspection merge.Inspection) ([]gate.Refusal, error) {
	j := job.Job{Kind: job.Check, Target: s.Inspect.Base, Plan: plan.Plan{Target: s.Base}, Worker: plan.Worker{AllowEmpty: true}}
	j.Plan.Worktrees.Copy = s.copies
	if s.task != nil {
		j.Plan.Worktrees = s.task.run.Plan.Worktrees
	}
	var err error
	if j.Secrets, err = gate.CopiedSecrets(ctx, g.repo, &j.Plan); err != nil {
		return nil, err
	}
	work := gate.Subject{Repo: g.repo, Job: j, Result: job.Result{Commit: s.Inspect.Commit}, Exclude: s.Inspect.Exclude}
	work.Fill(inspection)
	refusals, err := work.Check(ctx)
	return slices.DeleteFunc(refusals, func(r gate.Refusal) bool { return r.Gate == gate.Scope }), err
}

// readOnlyViolations overlooks new files, as a run does, which discards them.
func readOnlyViolations(inspection merge.Inspection, commit string) (violations []merge.Violation) {
	for _, file := range inspection.Files {
		if file.Status != "A" {
			violations = append(violations, merge.Violation{Path: file.Path, Rule: ruleReadOnly, Commit: commit})
		}
	}
	return violations
}
