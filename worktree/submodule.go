package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/git"
)

// cloneSubmodules fills each empty submodule of the worktree dir that is
// present in the user's checkout. It borrows
// the user's objects, where `git submodule update` would need the network and
// write to the repository's configuration.
func cloneSubmodules(ctx context.Context, index *git.Index, checkout, dir, marker string) error {
	for i := range index.Len() {
		if checkout == "" || index.Mode(i) != git.ModeGitlink || index.Entry(i).SkipWorktree {
			continue
		}
		from, to := filepath.Join(checkout, index.Path(i)), filepath.Join(dir, index.Path(i))
		if exists(filepath.Join(from, ".git")) && !exists(filepath.Join(to, ".git")) {
			if err := cloneSubmodule(ctx, from, to, index.Entry(i).ID(), marker); err != nil {
				return fmt.Errorf("submodule %s: %w", index.Path(i), err)
			}
		}
	}
	return nil
}

func cloneSubmodule(ctx context.Context, from, to, commit, marker string) error {
	err := git.At(from).With(marker).Git("clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--", from, to).
		Config("protocol.file.allow=always").Run(ctx)
	if err != nil {
		return err
	}
	sub := submoduleAt(to).With(marker)
	if url, _ := git.At(from).Git("config", "remote.origin.url").Line(ctx); url != "" {
		if err := sub.Git("config", "remote.origin.url", url).Run(ctx); err != nil {
			return err
		}
	}
	if _, err := sub.ResolveCommit(ctx, commit); err != nil {
		if err := sub.Git("fetch", "--quiet", "origin", commit).Run(ctx); err != nil {
			return err
		}
	}
	if err := sub.Git("checkout", "--quiet", "--detach", commit).Config("core.hooksPath=/dev/null", "submodule.recurse=false").Run(ctx); err != nil {
		return err
	}
	entries, err := sub.Git("ls-files", "-z", "--stage").Fields(ctx)
	for _, entry := range entries {
		info, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(info); err == nil && fields[0] == "160000" && exists(filepath.Join(from, path, ".git")) {
			err = cloneSubmodule(ctx, filepath.Join(from, path), filepath.Join(to, path), fields[1], marker)
		}
	}
	return err
}

// submoduleAt never falls back on the repository around dir.
func submoduleAt(dir string) *git.Repo {
	return git.At(dir).With("GIT_DIR="+filepath.Join(dir, ".git"), "GIT_WORK_TREE="+dir)
}

// submoduleHoldsWork reports whether the submodule at dir has files or commits
// that exist nowhere else. recorded is the commit that the base has for it, if any.
func submoduleHoldsWork(ctx context.Context, dir, recorded string) (bool, error) {
	if !exists(filepath.Join(dir, ".git")) {
		entries, err := os.ReadDir(dir)
		return len(entries) > 0, err
	}
	sub := submoduleAt(dir)
	dirt, err := sub.Git("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none").
		Config("core.fsmonitor=false").Output(ctx)
	if err != nil || len(dirt) > 0 {
		return true, ctx.Err()
	}
	args := []string{"rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--all", "--not", "--remotes", "--alternate-refs"}
	if recorded != "" {
		args = append(args, recorded)
	}
	own, err := sub.Git(args...).Output(ctx)
	return err != nil || len(own) > 0, ctx.Err()
}

// declaredSubmodules lists the paths that .gitmodules names.
func (s *slot) declaredSubmodules(ctx context.Context) pathSet {
	entries, _ := s.git("config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`).Fields(ctx)
	declared := pathSet{}
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\n")
		declared[path] = true
	}
	return declared
}
