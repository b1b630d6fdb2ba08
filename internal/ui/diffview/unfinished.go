package diffview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

// underWay is where to find the files of an attempt that has not ended.
type underWay struct {
	saveRef, start   string
	hasSetup, remote bool
	maxFileSize      int64
}

// showUnfinished makes c describe the attempt that t is at, or what a person who is
// attached has made of it. What is known of the attempt before is not about those files.
func (c *Change) showUnfinished(run *store.Run, t *schedule.Task) {
	at := underWay{hasSetup: len(run.Plan.Worktrees.Setup) > 0, maxFileSize: int64(run.Plan.Budgets.MaxFileSize)}
	attached, notAttached := run.DescribeAttached(t)
	switch j := t.Writing(); {
	case j != nil:
		c.Unfinished = fmt.Sprintf("Attempt %d has not ended, so this is what it has written so far.", j.Attempt)
		at.saveRef, at.start, at.remote = run.SaveRef(j), j.Start, run.Plan.Remote.Git != ""
	case notAttached == nil:
		c.Unfinished = "You have taken it over with `orch attach`, so these are its files as you have them now."
		at.saveRef, at.start = refname.Attached(run.ID, t.ID, t.Attachments()), attached.Start
		if attached.Carry.Commit == "" { // they build on the work's commit
			at.start = cmp.Or(c.Diff.Base, at.start)
		}
	default:
		return
	}
	c.Diff, c.Checks, c.Violations, c.Verdicts, c.underWay = Diff{}, nil, nil, nil, &at
}

// withDiff calls read with a repository that holds the commits of c's diff. Those
// of an unfinished attempt are made for the call, and are gone after it.
func (c *Change) withDiff(ctx context.Context, repo *git.Repo, read func(*git.Repo) error) error {
	if c.underWay == nil {
		return read(repo)
	}
	peek, err := worktree.NewPeek(repo)
	if err != nil {
		return fmt.Errorf("look at the files of %s: %w", c.Name, err)
	}
	defer peek.Close()
	commit, err := c.filesSoFar(ctx, peek)
	switch {
	case errors.Is(err, git.ErrNotFound) && c.underWay.remote:
		c.Unfinished = "It works on another machine, which sends its files when the attempt ends; `orch log " + text.Word(c.Name) + "` follows it."
		return nil
	case errors.Is(err, git.ErrNotFound):
		c.Unfinished = "Its worktree is being prepared, so it has written nothing in this attempt."
		return nil
	case err != nil:
		return fmt.Errorf("look at the files of %s: %w", c.Name, err)
	}
	c.Diff.Base, c.Diff.Commit = c.underWay.start, commit
	err = read(peek.Repo())
	c.Diff.Commit = ""
	return err
}

// filesSoFar returns a commit of what the attempt has in its worktree or, once it has left that, has saved.
func (c *Change) filesSoFar(ctx context.Context, peek *worktree.Peek) (commit string, err error) {
	var tooLarge []string
	draft, err := peek.Draft(ctx, c.underWay.saveRef, c.underWay.hasSetup)
	if err == nil {
		commit, tooLarge, err = draft.Commit(ctx, draft.Paths, c.underWay.maxFileSize)
	}
	if errors.Is(err, worktree.ErrNoDraft) {
		return peek.Repo().ResolveCommit(ctx, c.underWay.saveRef)
	}
	c.Unfinished += text.After(" Left out, as over budgets.max_file_size: ", text.Paths(tooLarge, maxListed))
	return commit, err
}

// loadUnfinished reads the diff of an attempt that has not ended, and flags what its scope does not allow.
func (c *Change) loadUnfinished(ctx context.Context, repo *git.Repo, depth Depth) error {
	err := c.withDiff(ctx, repo, func(repo *git.Repo) error {
		objects := repo.Objects()
		defer objects.Close()
		return c.Diff.load(ctx, repo, objects, depth)
	})
	if err != nil {
		return err
	}
	allowed, err := scope.New(c.Allowed, c.Forbidden)
	if err != nil {
		return err
	}
	for _, f := range c.Diff.Files {
		for _, path := range slices.Compact(text.NonEmpty(f.OldPath, f.Path)) {
			if rule, pattern := allowed.Judge(path); rule != "" {
				c.Violations = append(c.Violations, job.Violation{Path: path, Rule: string(rule), Pattern: pattern})
			}
		}
	}
	c.Diff.flag(c.Violations)
	return nil
}

// WritePatch is [Diff.WritePatch], also for an attempt that has not ended.
func (c *Change) WritePatch(ctx context.Context, w io.Writer, repo *git.Repo) error {
	return c.withDiff(ctx, repo, func(repo *git.Repo) error { return c.Diff.WritePatch(ctx, w, repo) })
}
