// Package gate holds the one list of what work must pass before its checks run.
// A gate needs only git objects, so a local job, the audit of a result from
// another machine and `orch check` all run the same ones.
package gate

import (
	"context"
	"fmt"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/typed"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
	"github.com/orch/orch/worktree"
)

// gate is one condition on work.
type gate struct {
	name   string
	reason job.Reason
	// check returns why it refuses the work, or "".
	check func(context.Context, Subject) (string, error)
}

// Scope names the gate that refuses work for its violations.
const Scope = "scope"

// gates are in the order of their weight: a job fails for the first that refuses.
var gates = []gate{
	{Scope, job.ReasonScope, outOfScope},
	{"sparse", job.ReasonScope, outsideSparse},
	{"secrets", job.ReasonScope, leakedSecrets},
	{"changes", job.ReasonNoChanges, noChanges},
	{"signal", job.ReasonAgent, noSignal},
	{"markers", job.ReasonConflict, leftMarkers},
}

// Subject is work to judge.
type Subject struct {
	Repo *git.Repo
	// Job is what the work was to be, and Result what it is.
	Job    job.Job
	Result job.Result
	// Given is the tree that the work began with, if that is not Job.Start's.
	Given string
	// Exclude lists commits, other than the base and the target, whose history is not the work's.
	Exclude []string
}

// Refusal is a gate's no.
type Refusal struct {
	Gate   string     `json:"gate"`
	Reason job.Reason `json:"-"`
	Detail string     `json:"detail"`
}

// Check runs every gate on a subject that has been through [Subject.Fill].
func (s Subject) Check(ctx context.Context) ([]Refusal, error) {
	var refusals []Refusal
	for _, g := range gates {
		detail, err := g.check(ctx, s)
		if err != nil {
			return nil, fmt.Errorf("check the work's %s: %w", g.name, err)
		}
		if detail != "" {
			refusals = append(refusals, Refusal{g.name, g.reason, detail})
		}
	}
	return refusals, nil
}

// Fill records in the result what its commit writes, and what of that is out of scope.
func (s *Subject) Fill(found merge.Inspection) {
	r := &s.Result
	r.Base, r.Tree, r.Files, r.Violations = found.Base, found.Tree, nil, Violations(found.Violations)
	for _, file := range found.Files {
		r.Files = append(r.Files, job.FileChange(file))
	}
}

// Judge returns a job's result with the files that it writes, and failed if a
// gate refuses it. A result that has failed already keeps its reason, but for
// one of scope, which is worked out again.
func (s Subject) Judge(ctx context.Context, merger *merge.Repo) (job.Result, error) {
	if r := s.Result; r.Commit != "" && (r.Commit != r.Base || r.Tree == "") {
		single := s.Job.Kind != job.Check && r.Commit != r.Base
		found, err := merger.Inspect(ctx, merge.InspectOptions{Base: r.Base, Commit: r.Commit, Scope: ScopeOf(s.Job.Worker), Single: single})
		if err != nil {
			return s.Result, err
		}
		s.Fill(found)
	}
	if s.Result.Outcome != job.Passed && s.Result.Reason != job.ReasonScope {
		s.Result.Violations = nil // they would have the work checked again, and not redone
		return s.Result, nil
	}
	refusals, err := s.Check(ctx)
	if len(refusals) > 0 {
		s.Result.Outcome, s.Result.Reason, s.Result.Detail = job.Failed, refusals[0].Reason, refusals[0].Detail
	}
	return s.Result, err
}

// ScopeOf is the scope that w's diff is held to.
func ScopeOf(w plan.Worker) merge.Scope {
	return merge.Scope{Allowed: w.AllowedArtifacts, Forbidden: w.ForbiddenArtifacts}
}

// Violations converts the merge package's violations to the journal's.
func Violations(found []merge.Violation) []job.Violation {
	var violations []job.Violation
	for _, v := range found {
		violations = append(violations, job.Violation(v))
	}
	return violations
}

func outOfScope(_ context.Context, s Subject) (string, error) {
	if len(s.Result.Violations) == 0 {
		return "", nil
	}
	return "wrote out of scope: " + job.DescribeViolations(s.Result.Violations), nil
}

// outsideSparse refuses a change that a sparse worktree would hide from every check.
// That is no violation, which would have the work checked again and not redone:
// the worker may have replaced a file that it could not see.
func outsideSparse(_ context.Context, s Subject) (string, error) {
	hidden := worktree.Hidden(s.Job.Plan.Worktrees.Sparse, s.Result.Paths())
	if len(hidden) == 0 {
		return "", nil
	}
	return fmt.Sprintf("changed %s, which no check would see: add the directory to worktrees.sparse", text.Paths(hidden, 5)), nil
}

func noChanges(_ context.Context, s Subject) (string, error) {
	switch w, r := s.Job.Worker, s.Result; {
	case len(r.Files) > 0 || w.AllowEmpty || r.Commit == "" || s.Job.Kind == job.Resolve:
		return "", nil
	case w.Branch != "" && r.Base == r.Commit:
		return fmt.Sprintf("changed nothing: all commits of %s are merged already; if they were reverted since, revert that revert", w.Branch), nil
	}
	return "changed nothing; set allow_empty if that is right", nil
}

// noSignal lets an agent that never said it was done go on only if it changed
// something that a later step can judge.
func noSignal(_ context.Context, s Subject) (string, error) {
	changed := len(s.Result.Files) > 0
	switch {
	case s.Result.Signal != typed.NoSignal:
	case s.Job.Kind == job.Resolve && !changed: // a conflict over a binary or a deleted file has no markers to give that away
		return "changed nothing and gave no ruling", nil
	case s.Job.Kind == job.Work && (!changed || len(s.Job.Worker.Verification) == 0):
		return "ended with no signal (NO_SIGNAL): finish with a `ready` report, or TASK_COMPLETE on a line of its own", nil
	}
	return "", nil
}
