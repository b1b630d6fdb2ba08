package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/orch/orch/internal/git/refname"
)

// GitDirs lists the git directory of every worktree. Unlike git worktree list,
// it does not fail while another process adds one.
func (r *Repo) GitDirs() ([]string, error) {
	linked, err := os.ReadDir(filepath.Join(r.CommonDir, "worktrees"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	dirs := []string{r.CommonDir}
	for _, entry := range linked {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(r.CommonDir, "worktrees", entry.Name()))
		}
	}
	return dirs, nil
}

// CheckoutsOf returns the work trees that are on a branch, given by its full
// name, or that will return to it when their rebase ends.
func (r *Repo) CheckoutsOf(ctx context.Context, ref string) (checkouts []*Repo, err error) {
	// With reftable each HEAD costs a process, unless git says that none names ref.
	mayBeHead := sync.OnceValue(func() bool {
		dir, err := r.command("", words("for-each-ref", "--format=%(worktreepath)", ref)).Line(ctx)
		return err != nil || dir != ""
	})
	return r.checkouts(ctx, func(c *Repo) (bool, error) { return c.isOn(ctx, ref, mayBeHead) })
}

// Checkouts returns every work tree that still exists, the main one first.
func (r *Repo) Checkouts(ctx context.Context) (checkouts []*Repo, err error) {
	return r.checkouts(ctx, func(*Repo) (bool, error) { return true, nil })
}

func (r *Repo) checkouts(ctx context.Context, wanted func(*Repo) (bool, error)) (checkouts []*Repo, err error) {
	gitDirs, err := r.GitDirs()
	if err != nil {
		return nil, err
	}
	for _, gitDir := range gitDirs {
		c := r.at(gitDir)
		on, err := wanted(c)
		if err == nil && on {
			c.Top, err = r.workTreeOf(ctx, c)
		}
		if err != nil {
			return nil, fmt.Errorf("find the work tree of %s: %w", gitDir, err)
		}
		if c.Top != "" {
			checkouts = append(checkouts, c.In(c.Top).With("GIT_WORK_TREE="+c.Top))
		}
	}
	return checkouts, nil
}

// CheckedOutIn returns the root of the first of [Repo.CheckoutsOf], or "".
func (r *Repo) CheckedOutIn(ctx context.Context, ref string) (string, error) {
	if !refname.IsBranch(ref) {
		return "", nil
	}
	checkouts, err := r.CheckoutsOf(ctx, ref)
	if len(checkouts) == 0 {
		return "", err
	}
	return checkouts[0].Top, nil
}

// at returns r as seen from another of its git directories, whose work tree is not known yet.
func (r *Repo) at(gitDir string) *Repo {
	other := r.With("GIT_DIR=" + gitDir)
	other.GitDir, other.Top = gitDir, ""
	return other
}

// State returns a file in which git notes what is under way in the work tree, or "".
func (r *Repo) State(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.GitDir, name))
	return strings.TrimSuffix(string(content), "\n")
}

func (r *Repo) has(name string) bool {
	_, err := os.Lstat(filepath.Join(r.GitDir, name))
	return err == nil
}

func (r *Repo) isOn(ctx context.Context, ref string, mayBeHead func() bool) (bool, error) {
	for _, name := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"} {
		if slices.Contains(strings.Split(r.State(name), "\n"), ref) {
			return true, nil
		}
	}
	head, err := os.Lstat(filepath.Join(r.GitDir, "HEAD"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if content := r.State("HEAD"); err == nil && head.Mode().IsRegular() && content != "" && !r.has("reftable") {
		return content == "ref: "+ref, nil
	}
	if !mayBeHead() {
		return false, nil
	}
	branch, err := r.CurrentBranch(ctx)
	if err != nil && r.GitDir != r.CommonDir && !r.has("index") {
		return false, nil // this worktree is still being made, or being removed
	}
	return refname.Branch(branch) == ref, err
}

// workTreeOf returns "" for a bare repository, and for a work tree that is gone.
func (r *Repo) workTreeOf(ctx context.Context, c *Repo) (string, error) {
	if c.GitDir == r.GitDir && r.Top != "" {
		return r.Top, nil
	}
	if c.GitDir != r.CommonDir {
		return c.linkedWorkTree(), nil
	}
	parent := filepath.Dir(c.GitDir)
	bare, err := r.In(c.GitDir).command("", words("rev-parse", "--is-bare-repository")).Line(ctx)
	if bare != "false" {
		return "", err
	}
	dir, err := c.In(parent).command("", words("rev-parse", "--show-toplevel")).Line(ctx)
	if err == nil && dir == parent && filepath.Base(c.GitDir) != ".git" {
		err = fmt.Errorf("it is in the main work tree of %s, which cannot be found from here: land from there", c.GitDir)
	}
	return dir, err
}

// linkedWorkTree follows the link to the work tree, which must link back.
func (r *Repo) linkedWorkTree() string {
	resolve := func(base, path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	dotGit := resolve(r.GitDir, r.State("gitdir"))
	content, _ := os.ReadFile(dotGit)
	back, ok := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), "gitdir: ")
	if dir := filepath.Dir(dotGit); ok && filepath.Base(resolve(dir, back)) == filepath.Base(r.GitDir) {
		return dir
	}
	return ""
}

// Operation names what git has begun in the work tree and not finished, or is "".
func (r *Repo) Operation(ctx context.Context) (string, error) {
	for _, sign := range []struct{ file, operation string }{
		{"rebase-apply/applying", "git am"},
		{"rebase-merge", "rebase"},
		{"rebase-apply", "rebase"},
		{"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"},
		{"sequencer", "cherry-pick or revert"},
	} {
		if r.has(sign.file) {
			return sign.operation, nil
		}
		if r.has("reftable") && strings.HasSuffix(sign.file, "_HEAD") {
			if _, err := r.Resolve(ctx, sign.file); !errors.Is(err, ErrNotFound) {
				return sign.operation, err
			}
		}
	}
	return "", nil
}
