// Package branches turns a list of branches into the plan that `orch merge` runs.
package branches

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

// Request is what a person asks of `orch merge`. What it leaves empty comes from
// the configuration. With no branch, it asks for the one that is checked out.
type Request struct {
	Branches      []string
	Target        string
	Allow, Forbid []string
	Validate      []string
	PullRequest   bool
}

// entry is the worker that adopts the branch with this name and tip.
type entry struct {
	plan.Worker
	name, tip string
}

// Options returns the run that merges the requested branches.
func Options(ctx context.Context, repo *git.Repo, req Request) (_ phases.Options, err error) {
	var notes []string
	if len(req.Branches) == 0 {
		if req, notes, err = ownBranch(ctx, repo, req); err != nil {
			return phases.Options{}, err
		}
	}
	target, err := findTarget(ctx, repo, req.Target, repo.CurrentBranch)
	if err != nil {
		return phases.Options{}, err
	}
	standing, err := plan.LoadGates(ctx, repo, target)
	if err != nil {
		return phases.Options{}, err
	}
	q := list{repo: repo, req: req, target: target}
	for _, branch := range req.Branches {
		if err := q.add(ctx, branch); err != nil {
			return phases.Options{}, err
		}
	}
	doc := plan.Draft(standing.Over(plan.Plan{}))
	doc.Goal = fmt.Sprintf("Merge %s into %s", text.List(q.branches(), 5), target)
	doc.Target, doc.OnOverlap = target, plan.OverlapWarn
	doc.Workers = text.Each(q.entries, func(e entry) plan.Worker { return e.Worker })
	if len(req.Validate) > 0 {
		doc.Validate = req.Validate
	}
	if req.PullRequest {
		doc.Land = plan.LandPR
	}
	detected, err := doc.DetectValidate(ctx, repo)
	if err != nil {
		return phases.Options{}, err
	}
	if detected {
		notes = append(notes, fmt.Sprintf("the check is `%s` (detected; `validate` in %s sets another)", doc.Validate[0], plan.ConfigFile))
	}
	source, err := doc.Source()
	return phases.Options{
		Dir: repo.Dir(), File: "orch merge", Source: source,
		Key: "merge " + strings.Join(q.branches(), " "), Command: req.command(), Notes: slices.Concat(notes, q.notes(), standing.Notes),
	}, err
}

type list struct {
	repo   *git.Repo
	req    Request
	target string

	entries  []entry
	unscoped []string
	warnings []string
}

func (q *list) add(ctx context.Context, name string) error {
	if name == "" {
		return errors.New("a branch's name is empty")
	}
	earlier := text.Each(q.entries, func(e entry) string { return e.tip })
	subject, beneath, err := guard.Admit(ctx, q.repo, guard.Request{Branch: name, Base: refname.Branch(q.target), Allow: q.req.Allow, Forbid: q.req.Forbid}, earlier)
	switch {
	case err != nil:
		return err
	case subject.Branch == q.target:
		return fmt.Errorf("%s is the branch to merge into: switch to the one that should receive it, or name that with --target", q.target)
	case slices.Contains(q.branches(), subject.Branch):
		return fmt.Errorf("%s is named twice: name each branch once", subject.Branch)
	case subject.Source == "":
		q.unscoped = append(q.unscoped, subject.Branch)
	}
	e := entry{name: subject.Branch, tip: subject.Inspect.Commit, Worker: plan.Worker{
		ID: q.freeID(subject.Branch), AllowedArtifacts: subject.Inspect.Scope.Allowed, ForbiddenArtifacts: subject.Inspect.Scope.Forbidden,
		AllowEmpty: true, // as with git, a branch that is already merged is no fault
	}}
	// As a dependent it answers only for its own commits, and cannot carry in one that was refused.
	for _, other := range q.entries {
		if slices.Contains(beneath, other.tip) {
			e.DependsOn = append(e.DependsOn, other.ID)
		}
	}
	e.Branch, err = q.adoptable(ctx, e.name, e.tip)
	q.entries, q.warnings = append(q.entries, e), append(q.warnings, subject.Warnings...)
	return err
}

// adoptable returns name if a plan takes that for a branch, and a run would
// find tip under it. Otherwise it returns tip.
func (q *list) adoptable(ctx context.Context, name, tip string) (string, error) {
	if !refname.Valid(refname.Branch(name)) {
		return tip, nil
	}
	found, err := q.repo.CommitNamed(ctx, name)
	if found == tip {
		return name, nil
	}
	return tip, err
}

func (q *list) freeID(branch string) string {
	taken := func(id string) bool {
		return scope.Fold(id) == scope.Fold("integration") || slices.ContainsFunc(q.entries, func(e entry) bool { return scope.Fold(e.ID) == scope.Fold(id) })
	}
	id := plan.Slug(branch)
	for n := 2; taken(id); n++ {
		id = plan.Slug(branch) + "-" + strconv.Itoa(n)
	}
	return id
}

func (q *list) branches() []string {
	return text.Each(q.entries, func(e entry) string { return e.name })
}

func (q *list) notes() []string {
	notes := slices.Compact(slices.Sorted(slices.Values(q.warnings)))
	if len(q.unscoped) > 0 {
		notes = append(notes, fmt.Sprintf("no scope applies to %s, so only .orch/ and forbidden_artifacts are out of bounds; give one with --allow, or under guard.branches in %s",
			text.List(q.unscoped, 10), plan.ConfigFile))
	}
	return notes
}

// command is the command line that makes this request again.
func (r Request) command() string {
	command := "orch merge " + strings.Join(text.Each(r.Branches, text.Word), " ") +
		text.Flag("--target", r.Target) + text.Flag("--allow", r.Allow...) + text.Flag("--forbid", r.Forbid...) + text.Flag("--validate", r.Validate...)
	if r.PullRequest {
		command += " --pr"
	}
	return command
}
