package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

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
func Check(ctx context.Context, repo *git.Repo, req Request, extent Extent) (_ Result, err error) {
	var scratch string
	var env []string
	if extent != Committed {
		if scratch, env, err = makeScratch(repo, req); err != nil {
			return Result{}, err
		}
		defer os.RemoveAll(scratch)
	}
	g, err := open(ctx, repo, env...)
	if err != nil {
		return Result{}, err
	}
	defer g.close()
	if extent != Committed && len(g.branches) == 0 && req.Base == "" {
		if _, err := repo.ResolveCommit(ctx, "HEAD"); errors.Is(err, git.ErrNotFound) {
			// As a pre-commit hook, let the first commit through.
			return Result{Subject: Subject{Branch: "HEAD"}}, nil
		}
	}
	if extent != Committed {
		req.Branch = cmp.Or(g.current.ref, req.Branch)
	}

	subject, err := g.resolve(ctx, req)
	if errors.Is(err, errNoBase) && extent == Staged {
		// A pre-commit hook cannot be asked for a base, so the commit answers for itself, by the rules of the last.
		req.Base = "HEAD"
		subject, err = g.resolve(ctx, req)
		subject.Inspect.Exclude = g.mergeHeads()
	}
	var findings []finding
	// Uncommitted work may mend what a commit broke, so it is judged only as a whole.
	if err == nil && extent == Committed {
		findings, err = g.trace(ctx, &subject, req, nil)
	}
	if err != nil {
		return Result{}, err
	}
	held := subject.Source != "" || !req.GuardedOnly && subject.Branch != subject.Base
	if !held && len(findings) == 0 {
		return Result{Subject: subject}, nil
	}
	if held && !req.GuardedOnly && subject.task == nil {
		if err := g.addForbiddenToAll(ctx, &subject); err != nil {
			return Result{}, err
		}
	}
	if extent != Committed {
		subject.Inspect.Squashed = true
		if subject.Inspect.Commit, err = g.snapshot(ctx, scratch, extent, subject.Inspect.Commit); err != nil {
			return Result{}, err
		}
	}
	inspection, err := g.gates.Inspect(ctx, subject.Inspect)
	if err != nil {
		return Result{}, err
	}
	result := Result{Subject: subject, MergeBase: inspection.Base, Files: inspection.Files, Violations: inspection.Violations}
	if subject.readOnly {
		result.Violations = readOnlyViolations(inspection, subject.Inspect.Commit)
	}
	for i := 0; extent != Committed && i < len(result.Violations); i++ {
		result.Violations[i].Commit = ""
	}
	if len(result.Violations) == 0 && extent == Committed {
		if result.Violations, err = g.violationsOfMerge(ctx, subject.Inspect, inspection); err != nil {
			return Result{}, err
		}
	}
	if !held {
		result.Violations = nil
	} else if len(result.Violations) > 0 {
		result.Source = cmp.Or(result.Source, "forbidden_artifacts")
	}
	for _, f := range beyond(result.Violations, findings) {
		if len(result.Violations) == 0 {
			result.Source, result.Inspect.Scope = f.Source, f.Scope
		}
		result.Violations = append(result.Violations, f.Violations...)
	}
	result.Refusals, err = g.refusals(ctx, subject, inspection)
	return result, err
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

// makeScratch makes a directory for the index and the objects that a look at
// uncommitted work writes. env has git write its objects there.
func makeScratch(repo *git.Repo, req Request) (dir string, env []string, err error) {
	if repo.Top == "" {
		return "", nil, errors.New("there is no uncommitted work here: run this in a checkout")
	}
	if req.Branch != "" && req.Branch != "HEAD" {
		return "", nil, errors.New("--staged and --worktree look at this checkout: drop the branch, or name its scope with --as")
	}
	objects := filepath.Join(repo.CommonDir, "objects")
	if strings.Contains(objects, ":") {
		objects = strconv.Quote(objects)
	}
	dir, err = os.MkdirTemp("", "orch-check-")
	return dir, []string{"GIT_OBJECT_DIRECTORY=" + dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + objects}, err
}

// snapshot returns a commit, on head, of what is staged or in the work tree.
func (g *guard) snapshot(ctx context.Context, scratch string, extent Extent, head string) (string, error) {
	index := filepath.Join(scratch, "index")
	// During git commit -a, or with paths, what is staged is in an index of its own.
	if err := copyIndex(cmp.Or(os.Getenv("GIT_INDEX_FILE"), filepath.Join(g.repo.GitDir, "index")), index, g.repo.Top); err != nil {
		return "", err
	}
	staging := g.repo.WithIndex(index).WithConfig(
		"core.splitIndex=false", "core.fsmonitor=false", "core.safecrlf=false", "core.hooksPath="+os.DevNull, "diff.ignoreSubmodules=none")
	if extent == Worktree {
		if err := stageAll(ctx, staging); err != nil {
			return "", err
		}
	}
	tree, err := staging.WriteTree(ctx)
	if err != nil {
		return "", fmt.Errorf("read what is staged (resolve any conflicts first, or use --worktree): %w", err)
	}
	return g.provisional(ctx, tree, append([]string{head}, g.mergeHeads()...))
}

// stageAll stages the work tree, also the edits that the index tells git to overlook.
func stageAll(ctx context.Context, repo *git.Repo) error {
	entries, err := repo.Staged(ctx)
	if err != nil {
		return err
	}
	var hidden []string
	for _, e := range entries {
		// A skipped file that is missing lies outside a sparse checkout.
		if e.SkipWorktree && exists(filepath.Join(repo.Top, e.Path)) || !e.SkipWorktree && e.AssumeUnchanged {
			hidden = append(hidden, e.Path)
		}
	}
	for _, reveal := range []git.IndexUpdate{git.NoAssumeUnchanged, git.NoSkipWorktree} {
		if err := repo.UpdateIndex(ctx, reveal, hidden); err != nil {
			return err
		}
	}
	return repo.AddAll(ctx)
}

// copyIndex keeps the time by which git knows which entries to trust.
func copyIndex(from, to, top string) error {
	if !filepath.IsAbs(from) {
		from = filepath.Join(top, from)
	}
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// provisional writes a commit that is only there to be inspected.
func (g *guard) provisional(ctx context.Context, tree string, parents []string) (string, error) {
	return g.repo.With("GIT_AUTHOR_NAME=orch", "GIT_AUTHOR_EMAIL=orch", "GIT_COMMITTER_NAME=orch", "GIT_COMMITTER_EMAIL=orch").
		CommitTree(ctx, git.NewCommit{Tree: tree, Parents: parents, Message: "Uncommitted work\n"})
}

func (g *guard) mergeHeads() []string { return strings.Fields(g.repo.State("MERGE_HEAD")) }
