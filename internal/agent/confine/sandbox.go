package confine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
)

// SandboxName is how reports call the sandbox.
const SandboxName = "bubblewrap"

// bubblewrap shares everything, less the right to undo its mounts.
func bubblewrap() []string {
	return []string{"bwrap", "--dev-bind", "/", "/", "--cap-drop", "CAP_SYS_ADMIN"}
}

// ProbeSandbox returns why bubblewrap cannot be used here, with the fix, or nil.
func ProbeSandbox(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		return errors.New("bubblewrap runs only on Linux")
	}
	args := bubblewrap()
	out, err := exec.CommandContext(ctx, args[0], append(args[1:], "/bin/sh", "-c", ":")...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("bwrap is not on PATH: install the bubblewrap package")
	} else if err != nil {
		return fmt.Errorf("bwrap does not work here (%s): allow unprivileged user namespaces", bytes.TrimSpace(out))
	}
	return nil
}

// Layout says what a worker may write, of all that belongs to its repository.
type Layout struct {
	// ReadOnly holds the user's checkouts, the git directory and all worktrees.
	ReadOnly []string
	// Writable holds what lies in those and a worker needs, besides its worktree:
	// its scratch directory and the parts of the git directory that a commit writes.
	Writable []string

	dir, commonDir string
}

// NewLayout works out the layout for a worker in the worktree dir.
func NewLayout(repo *git.Repo, dir, scratch string) (Layout, error) {
	gitDir, err := linkTarget(filepath.Join(dir, ".git"), "gitdir: ")
	if err != nil {
		return Layout{}, fmt.Errorf("find the worktree's git directory: %w", err)
	}
	// The worktree's parent covers those that the pool has yet to make.
	readOnly := []string{repo.CommonDir, repo.Top, filepath.Dir(dir)}
	if filepath.Base(repo.CommonDir) == ".git" {
		readOnly = append(readOnly, filepath.Dir(repo.CommonDir))
	}
	others, _ := os.ReadDir(filepath.Join(repo.CommonDir, "worktrees"))
	for _, other := range others {
		link, err := linkTarget(filepath.Join(repo.CommonDir, "worktrees", other.Name(), "gitdir"), "")
		if err == nil && filepath.Dir(filepath.Dir(link)) != filepath.Dir(dir) {
			readOnly = append(readOnly, filepath.Dir(link))
		}
	}
	writable := []string{scratch, gitDir}
	for _, name := range []string{"objects", "refs", "logs", "reftable", "lfs", "rr-cache"} {
		writable = append(writable, filepath.Join(repo.CommonDir, name))
	}
	return Layout{ReadOnly: existing(readOnly), Writable: existing(writable), dir: dir, commonDir: repo.CommonDir}, nil
}

// linkTarget reads one of the files by which a worktree and its git directory
// point at each other.
func linkTarget(file, prefix string) (string, error) {
	data, err := os.ReadFile(file)
	target := strings.TrimPrefix(strings.TrimSuffix(string(data), "\n"), prefix)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return target, err
}

func existing(paths []string) []string {
	var found []string
	for _, path := range paths {
		if physical, err := filepath.EvalSymlinks(path); err == nil && path != "" {
			found = append(found, physical)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Wrap returns the arguments that run a program, which follows them, in the sandbox.
func (l Layout) Wrap() []string {
	args := bubblewrap()
	for _, path := range l.ReadOnly {
		args = append(args, "--ro-bind-try", path, path)
	}
	// Newer gits take packed-refs.lock on every commit, so the git directory itself
	// must take new files. They go to a private copy, which shows each real entry.
	args = append(args, "--tmpfs", l.commonDir)
	entries, _ := os.ReadDir(l.commonDir)
	for _, entry := range entries {
		if path := filepath.Join(l.commonDir, entry.Name()); filepath.Ext(path) != ".lock" {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	for _, path := range slices.Concat(existing([]string{l.dir}), l.Writable) {
		args = append(args, "--bind", path, path)
	}
	return append(args, "--chdir", l.dir, "--")
}
