package local

import (
	"context"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/text"
)

// adopt takes existing work as the result, and keeps it even if its branch moves.
func (a *attempt) adopt(ctx context.Context) error {
	a.result.Base, a.result.Commit, a.result.Executor = a.job.Subject.Base, a.job.Subject.Commit, "branch"
	if a.job.Worker.Branch == "" {
		a.result.Executor = "check"
	}
	updates := []git.RefUpdate{{Ref: a.job.SaveRef(), New: a.result.Commit}}
	if a.job.Branch != "" {
		moves, err := a.repo.BranchMove(ctx, a.job.Branch, a.result.Commit)
		if err != nil {
			return err
		}
		updates = append(updates, moves...)
	}
	return a.repo.UpdateRefs(ctx, "orch: check", updates...)
}

// passGates lists what the result writes, and fails it if a gate refuses it.
func (a *attempt) passGates(ctx context.Context) (err error) {
	a.result, err = gate.Subject{Repo: a.repo, Job: a.job, Result: a.result, Given: a.given}.Judge(ctx, a.merger)
	return err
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

func (a *attempt) verify(ctx context.Context) error { return a.verifyTree(ctx, a.result.Tree) }

func (a *attempt) verifyMerged(ctx context.Context) error {
	tree, err := a.repo.Resolve(ctx, a.job.Start+"^{tree}")
	if err != nil {
		return err
	}
	return a.verifyTree(ctx, tree)
}

func (a *attempt) verifyTree(ctx context.Context, tree string) error {
	checks, changed, err := a.runChecks(ctx, a.job.Worker.Verification, tree)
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
