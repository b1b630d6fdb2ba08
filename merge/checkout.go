package merge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
)

// checkout is a work tree that follows the branch being landed.
type checkout struct {
	dir, gitDir string
	git         *git.Repo

	// Set by landing.prepare.
	current   bool         // it already holds the new commit
	leftovers []change     // files that an interrupted landing wrote
	hollow    []string     // directories that it made where files were
	hidden    []indexEntry // entries whose edits the user has told git to overlook
}

func (c *checkout) index() string { return filepath.Join(c.gitDir, "index") }
func (c *checkout) draft() string { return filepath.Join(c.gitDir, "orch-landing-index") }

// gitDirs lists the git directory of every worktree. Unlike git worktree list,
// it does not fail while another process adds one.
func (r *Repo) gitDirs() ([]string, error) {
	linked, err := os.ReadDir(filepath.Join(r.git.CommonDir, "worktrees"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	dirs := []string{r.git.CommonDir}
	for _, entry := range linked {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(r.git.CommonDir, "worktrees", entry.Name()))
		}
	}
	return dirs, nil
}

// checkoutsOf finds the work trees that are on ref, or will return to it when
// their rebase ends.
func (r *Repo) checkoutsOf(ctx context.Context, ref string) ([]*checkout, error) {
	gitDirs, err := r.gitDirs()
	if err != nil {
		return nil, err
	}
	var checkouts []*checkout
	for _, gitDir := range gitDirs {
		c := &checkout{gitDir: gitDir, git: r.git.With("GIT_DIR="+gitDir, "ORCH_GUARD=off")}
		if on, err := c.isOn(ctx, ref); err != nil {
			return nil, err
		} else if !on {
			continue
		}
		if c.dir, err = r.workTreeOf(ctx, c); err != nil {
			return nil, err
		} else if c.dir != "" {
			c.git = c.git.In(c.dir).With("GIT_WORK_TREE=" + c.dir)
			checkouts = append(checkouts, c)
		}
	}
	return checkouts, nil
}

func (c *checkout) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(c.gitDir, name))
	return strings.TrimSuffix(string(content), "\n")
}

func (c *checkout) has(name string) bool {
	_, err := os.Lstat(filepath.Join(c.gitDir, name))
	return err == nil
}

func (c *checkout) isOn(ctx context.Context, ref string) (bool, error) {
	for _, name := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"} {
		if slices.Contains(strings.Split(c.read(name), "\n"), ref) {
			return true, nil
		}
	}
	head, err := os.Lstat(filepath.Join(c.gitDir, "HEAD"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if content := c.read("HEAD"); err == nil && head.Mode().IsRegular() && content != "" && !c.has("reftable") {
		return content == "ref: "+ref, nil
	}
	branch, err := c.git.CurrentBranch(ctx)
	if err != nil && c.has("locked") && !c.has("index") {
		return false, nil // git is still creating this worktree
	}
	return git.BranchRef(branch) == ref, err
}

// workTreeOf returns "" for a bare repository, and for a work tree that is gone.
func (r *Repo) workTreeOf(ctx context.Context, c *checkout) (string, error) {
	if c.gitDir == r.git.GitDir && r.git.Top != "" {
		return r.git.Top, nil
	}
	if c.gitDir != r.git.CommonDir {
		return c.linkedWorkTree(), nil
	}
	parent := filepath.Dir(c.gitDir)
	if bare, err := r.git.In(c.gitDir).Git("rev-parse", "--is-bare-repository").Line(ctx); err != nil || bare == "true" {
		return "", err
	}
	dir, err := c.git.In(parent).Git("rev-parse", "--show-toplevel").Line(ctx)
	if err == nil && dir == parent && filepath.Base(c.gitDir) != ".git" {
		err = fmt.Errorf("the branch is checked out in the main work tree of %s, which cannot be found from here: land from there", c.gitDir)
	}
	return dir, err
}

// linkedWorkTree follows the link to the work tree, which must link back.
func (c *checkout) linkedWorkTree() string {
	resolve := func(base, path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	dotGit := resolve(c.gitDir, c.read("gitdir"))
	content, _ := os.ReadFile(dotGit)
	back, ok := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), "gitdir: ")
	if dir := filepath.Dir(dotGit); ok && filepath.Base(resolve(dir, back)) == filepath.Base(c.gitDir) {
		return dir
	}
	return ""
}

// operation names what git has begun in the checkout and not finished, or is "".
func (c *checkout) operation(ctx context.Context) (string, error) {
	for _, sign := range []struct{ file, operation string }{
		{"rebase-apply/applying", "git am"},
		{"rebase-merge", "rebase"},
		{"rebase-apply", "rebase"},
		{"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"},
		{"sequencer", "cherry-pick or revert"},
	} {
		if c.has(sign.file) {
			return sign.operation, nil
		}
		if c.has("reftable") && strings.HasSuffix(sign.file, "_HEAD") {
			if _, err := c.git.Resolve(ctx, sign.file); !errors.Is(err, git.ErrNotFound) {
				return sign.operation, err
			}
		}
	}
	return "", nil
}
