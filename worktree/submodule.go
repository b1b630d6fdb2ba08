package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
)

// cloneSubmodules fills each empty submodule of the worktree dir that is
// present in the user's checkout. It borrows
// the user's objects, where `git submodule update` would need the network and
// write to the repository's configuration.
func cloneSubmodules(ctx context.Context, index *git.Index, checkout, dir, marker string) error {
	for i := range index.Len() {
		if checkout == "" || index.Mode(i) != filemode.Submodule || index.Entry(i).SkipWorktree {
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
	if err := git.At(from).With(marker).CloneShared(ctx, to); err != nil {
		return err
	}
	sub := submoduleAt(to).With(marker)
	if config, _ := git.At(from).Config(ctx); config["remote.origin.url"] != "" {
		if err := sub.SetConfig(ctx, "remote.origin.url", config["remote.origin.url"]); err != nil {
			return err
		}
	}
	if _, err := sub.ResolveCommit(ctx, commit); err != nil {
		if err := sub.Fetch(ctx, "origin", commit); err != nil {
			return err
		}
	}
	if err := sub.WithConfig("core.hooksPath=/dev/null", "submodule.recurse=false").Detach(ctx, commit); err != nil {
		return err
	}
	entries, err := sub.Staged(ctx)
	for _, e := range entries {
		if err == nil && e.Mode == filemode.Submodule && exists(filepath.Join(from, e.Path, ".git")) {
			err = cloneSubmodule(ctx, filepath.Join(from, e.Path), filepath.Join(to, e.Path), e.ID, marker)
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
	if clean, _ := sub.IsClean(ctx, false); !clean {
		return true, ctx.Err()
	}
	own, err := sub.Commits(ctx, git.Walk{
		From: []string{"HEAD"}, FromRefs: []string{refname.All + "*"}, Not: []string{recorded}, Unpushed: true, Unshared: true, IgnoreMissing: true, Limit: 1,
	})
	published := err == nil && len(own) == 0
	return !published, ctx.Err()
}

// declaredSubmodules lists the paths that .gitmodules names.
func (s *slot) declaredSubmodules(ctx context.Context) pathSet {
	modules, _ := s.git().ConfigIn(ctx, ".gitmodules")
	declared := pathSet{}
	for key, path := range modules {
		if strings.HasPrefix(key, "submodule.") && strings.HasSuffix(key, ".path") {
			declared[path] = true
		}
	}
	return declared
}
