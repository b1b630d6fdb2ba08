package local

import (
	"context"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
	"github.com/orch/orch/worktree"
)

const noSignal = "NO_SIGNAL"

// scopeOf is the scope that w's diff is held to.
func scopeOf(w plan.Worker) merge.Scope {
	return merge.Scope{Allowed: w.AllowedArtifacts, Forbidden: w.ForbiddenArtifacts}
}

// Violations converts the merge package's violations to the journal's.
func Violations(found []merge.Violation) []job.Violation {
	var violations []job.Violation
	for _, v := range found {
		violations = append(violations, job.Violation{Path: v.Path, Rule: v.Rule, Pattern: v.Pattern, Commit: v.Commit})
	}
	return violations
}

// adopt takes existing work as the result, and keeps it even if its branch moves.
func (a *attempt) adopt(ctx context.Context) error {
	a.result.Base, a.result.Commit, a.result.Executor = a.job.Subject.Base, a.job.Subject.Commit, "branch"
	if a.job.Worker.Branch == "" {
		a.result.Executor = "check"
	}
	return a.repo.UpdateRefs(ctx, "orch: check", git.RefUpdate{Ref: a.job.SaveRef(), New: a.result.Commit})
}

// listFiles fills in what the result's commit writes, and returns what of that
// is out of scope.
func (a *attempt) listFiles(ctx context.Context) ([]job.Violation, error) {
	if a.result.Commit == a.result.Base && a.result.Tree != "" {
		return nil, nil
	}
	inspection, err := a.merger.Inspect(ctx, merge.InspectOptions{
		Base: a.result.Base, Commit: a.result.Commit, Scope: scopeOf(a.job.Worker), Single: a.job.Kind != job.Check,
	})
	if err != nil {
		return nil, err
	}
	a.result.Base, a.result.Tree = inspection.Base, inspection.Tree
	for _, file := range inspection.Files {
		a.result.Files = append(a.result.Files, job.FileChange{Path: file.Path, Status: file.Status})
	}
	return Violations(inspection.Violations), nil
}

func (a *attempt) inspect(ctx context.Context) error {
	violations, err := a.listFiles(ctx)
	if len(violations) > 0 {
		a.result.Violations = violations
		a.fail(job.ReasonScope, "wrote out of scope: %s", job.DescribeViolations(violations))
	} else {
		a.refuseHidden()
	}
	if err != nil {
		return err
	}
	return a.refuseSecrets(ctx)
}

// refuseHidden fails a change that a sparse worktree would hide from every check.
// It lists no violation, which would have the work checked again and not redone:
// the worker may have replaced a file that it could not see.
func (a *attempt) refuseHidden() {
	var paths []string
	for _, file := range a.result.Files {
		paths = append(paths, file.Path)
	}
	hidden := worktree.Hidden(a.job.Plan.Worktrees.Sparse, paths)
	for i, path := range hidden {
		hidden[i] = text.Path(path)
	}
	if len(hidden) > 0 {
		a.fail(job.ReasonScope, "changed %s, which no check would see: add the directory to worktrees.sparse", text.List(hidden, 5))
	}
}

func (a *attempt) requireChanges(ctx context.Context) error {
	switch w := a.job.Worker; {
	case len(a.result.Files) > 0 || w.AllowEmpty:
		return a.requireSignal(ctx)
	case w.Branch != "" && a.result.Base == a.result.Commit:
		a.fail(job.ReasonNoChanges, "changed nothing: all commits of %s are merged already; if they were reverted since, revert that revert", w.Branch)
	default:
		a.fail(job.ReasonNoChanges, "changed nothing; set allow_empty if that is right")
	}
	return nil
}

// requireSignal lets an agent that never said it was done go on only if it
// changed something that a verification can judge.
func (a *attempt) requireSignal(context.Context) error {
	provable := len(a.result.Files) > 0 && len(a.job.Worker.Verification) > 0
	if a.result.Signal == noSignal && !provable {
		a.fail(job.ReasonAgent, "ended with no signal (NO_SIGNAL): finish with a `ready` report, or TASK_COMPLETE on a line of its own")
	}
	return nil
}

// announce saves the finished work from being redone after a crash. Without a
// verification, the result itself is about to do that.
func (a *attempt) announce(context.Context) error {
	if len(a.job.Worker.Verification) > 0 {
		committed := a.result
		committed.Notes = slices.Clone(committed.Notes)
		a.out.Committed(committed)
	}
	return nil
}

func (a *attempt) verify(ctx context.Context) error {
	checks, changed, err := a.runChecks(ctx, a.job.Worker.Verification, a.result.Tree)
	a.result.Checks = checks
	switch failure := describeFailure(checks); {
	case failure != "":
		a.fail(job.ReasonVerification, "%s%s", failure, a.describeUnseen())
	case len(changed) > 0:
		a.fail(job.ReasonVerification, "`%s` changed %s, so what passed is not what would land: make those edits part of the work",
			text.Line(checks[len(checks)-1].Command), listPaths(changed))
	case err == nil && len(checks) > 0:
		a.tree.MarkPassed()
	}
	return err
}

func (a *attempt) validate(ctx context.Context) error {
	tree, err := a.repo.Resolve(ctx, a.job.Start+"^{tree}")
	if err != nil {
		return err
	}
	checks, changed, err := a.runChecks(ctx, a.job.Plan.Validate, tree)
	a.result.Executor, a.result.Checks = "run", checks
	switch failure := describeFailure(checks); {
	case failure != "":
		a.fail(job.ReasonValidation, "%s%s", failure, a.describeUnseen())
	case len(changed) > 0:
		a.refuseChanged(changed, "validate changed tracked files, so what passed is not what would land: %s")
	case err == nil:
		a.tree.MarkPassed()
	}
	return err
}
