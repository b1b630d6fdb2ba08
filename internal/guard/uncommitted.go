package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/git"
)

// checkUncommitted judges the checkout's work only as a whole, since it may mend what a commit broke.
func checkUncommitted(ctx context.Context, repo *git.Repo, req Request, extent Extent) (Result, error) {
	scratch, env, err := makeScratch(repo, req)
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	g, err := open(ctx, repo, env...)
	if err != nil {
		return Result{}, err
	}
	defer g.close()
	if len(g.branches) == 0 && req.Base == "" {
		if _, err := repo.ResolveCommit(ctx, "HEAD"); errors.Is(err, git.ErrNotFound) {
			// As a pre-commit hook, let the first commit through.
			return Result{Subject: Subject{Branch: "HEAD"}}, nil
		}
	}
	req.Branch = cmp.Or(g.current.ref, req.Branch)
	subject, err := g.resolve(ctx, req)
	if errors.Is(err, errNoBase) && extent == Staged {
		// A pre-commit hook cannot be asked for a base, so the commit answers for itself, by the rules of the last.
		req.Base = "HEAD"
		subject, err = g.resolve(ctx, req)
		subject.Inspect.Exclude = g.mergeHeads()
	}
	if err != nil {
		return Result{}, err
	}
	if !req.holds(subject) {
		return Result{Subject: subject}, nil
	}
	subject.Inspect.Squashed = true
	if subject.Inspect.Commit, err = g.snapshot(ctx, scratch, extent, subject.Inspect.Commit); err != nil {
		return Result{}, err
	}
	result, _, err := g.inspect(ctx, subject, req)
	for i := range result.Violations {
		result.Violations[i].Commit = ""
	}
	result.attribute(nil)
	return result, err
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
		if e.SkipWorktree && fspath.Exists(filepath.Join(repo.Top, e.Path)) || !e.SkipWorktree && e.AssumeUnchanged {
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
