package gate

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
// failed if a gate refuses it. A commit that j cannot have
// made is an error.
func (au Auditor) Work(ctx context.Context, j job.Job, claimed job.Result) (job.Result, error) {
	if !slices.Contains([]job.Outcome{job.Passed, job.Failed, job.Blocked, job.Interrupted}, claimed.Outcome) {
		return job.Result{}, fmt.Errorf("%q is not an outcome", claimed.Outcome)
	}
	r := claimed
	r.Base, r.Tree, r.Files, r.Violations = j.Start, "", nil, nil
	switch writes := j.Kind == job.Resolve || j.Kind == job.Work && j.Worker.Archetype.Writes(); {
	case j.Kind == job.Check:
		r.Base, r.Commit = j.Subject.Base, j.Subject.Commit
	case !writes:
		r.Base, r.Commit, r.Violations = "", "", claimed.Violations
		if r.Outcome != job.Passed {
			return r, nil
		}
	case r.Commit == "" && r.Outcome == job.Passed:
		return job.Result{}, errors.New("it passed without a commit")
	case r.Commit == "":
		r.Base = ""
	default:
		id, err := au.Repo.ResolveCommit(ctx, r.Commit)
		if err != nil {
			return job.Result{}, err
		}
		if id != r.Commit { // a name could mean another commit later
			return job.Result{}, fmt.Errorf("%q is not a commit id", r.Commit)
		}
	}
	return Subject{Repo: au.Repo, Job: j, Result: r}.Judge(ctx, au.Merger)
}

// Result is [Auditor.Work] for a job that has ended. To have passed, it must also
// have run each of j's checks, on the tree that is here.
func (au Auditor) Result(ctx context.Context, j job.Job, claimed job.Result) (job.Result, error) {
	result, err := au.Work(ctx, j, claimed)
	if err != nil {
		return job.Result{}, err
	}
	if result.Outcome != job.Passed {
		return result, nil
	}
	var commands []string
	tree := result.Tree
	if j.Kind == job.Validate || j.Kind == job.Verify {
		if tree, err = au.Repo.Resolve(ctx, j.Start+"^{tree}"); err != nil {
			return job.Result{}, err
		}
	}
	switch j.Kind {
	case job.Work, job.Check, job.Verify:
		commands = j.Worker.Verification
	case job.Validate:
		commands = j.Plan.Validate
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
