package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/merge"
)

// Auditor judges results that another machine reports. Whatever git objects can
// show, it works out again from this repository's.
type Auditor struct {
	Repo   *git.Repo
	Merger *merge.Repo
}

// Work returns claimed with its base, tree, files and violations found here, and
// failed if a gate that needs no command says no. A commit that j cannot have
// made is an error.
func (au Auditor) Work(ctx context.Context, j job.Job, claimed job.Result) (job.Result, error) {
	if !slices.Contains([]job.Outcome{job.Passed, job.Failed, job.Blocked, job.Interrupted}, claimed.Outcome) {
		return job.Result{}, fmt.Errorf("%q is not an outcome", claimed.Outcome)
	}
	a := &attempt{Local: &Local{repo: au.Repo, merger: au.Merger}, job: j, result: claimed}
	a.result.Base, a.result.Tree, a.result.Files = "", "", nil
	gates := []step{a.inspect, a.requireChanges, a.refuseMarkers}
	switch {
	case j.Kind == job.Check:
		a.result.Base, a.result.Commit = j.Subject.Base, j.Subject.Commit
	case j.Kind == job.Resolve:
		a.result.Base, gates = j.Start, []step{a.inspect, a.refuseMarkers, a.requireRuling}
	case j.Kind == job.Work && j.Worker.Archetype.Writes():
		a.result.Base = j.Start
	default:
		a.result.Commit = ""
		return a.result, nil
	}

	a.result.Violations = nil
	if a.result.Commit == "" {
		if a.result.Base = ""; claimed.Outcome == job.Passed {
			return job.Result{}, errors.New("it passed without a commit")
		}
		return a.result, nil
	}
	err := a.pinCommit(ctx)
	if err == nil && claimed.Outcome != job.Passed && claimed.Reason != job.ReasonScope {
		_, err = a.listFiles(ctx)
		return a.result, err
	}
	for _, gate := range gates {
		if err == nil {
			err = gate(ctx)
		}
		if a.result.Outcome != job.Passed {
			break
		}
	}
	return a.result, err
}

// pinCommit refuses a name in place of an id, since that could mean another
// commit later. Of empty work it finds the tree, which no inspection will.
func (a *attempt) pinCommit(ctx context.Context) (err error) {
	switch {
	case a.job.Kind == job.Check:
		return nil
	case a.result.Commit == a.job.Start:
		a.result.Tree, err = a.repo.Resolve(ctx, a.job.Start+"^{tree}")
		return err
	}
	id, err := a.repo.ResolveCommit(ctx, a.result.Commit)
	if err == nil && id != a.result.Commit {
		return fmt.Errorf("%q is not a commit id", a.result.Commit)
	}
	return err
}

// Result is [Auditor.Work] for a job that has ended. To have passed, it must also
// have run each of j's checks, on the tree that is here.
func (au Auditor) Result(ctx context.Context, j job.Job, claimed job.Result) (job.Result, error) {
	result, err := au.Work(ctx, j, claimed)
	if err != nil || result.Outcome != job.Passed {
		return result, err
	}
	var commands []string
	tree := result.Tree
	switch j.Kind {
	case job.Work, job.Check:
		commands = j.Worker.Verification
	case job.Validate:
		commands = j.Plan.Validate
		if tree, err = au.Repo.Resolve(ctx, j.Start+"^{tree}"); err != nil {
			return job.Result{}, err
		}
	case job.Review:
		if result.Verdict == nil {
			return job.Result{}, errors.New("the review has no verdict")
		}
	case job.Resolve, job.Consult:
	}
	proves := func(check job.CheckResult, command string) bool {
		return check.Command == command && check.Tree == tree && check.ExitCode == 0
	}
	if !slices.EqualFunc(result.Checks, commands, proves) {
		return job.Result{}, errors.New("it passed without each of its checks having passed on its tree")
	}
	return result, nil
}
