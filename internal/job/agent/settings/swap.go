// Package settings gives a worktree the target's agent settings, hooks, MCP
// servers and instructions for a while, so that work cannot configure its judge.
package settings

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// asideSuffix hides a file from agents, which go by its name.
const asideSuffix = ".orch-aside"

// Options say where to swap what.
type Options struct {
	Dir          string // a worktree that holds Work
	Work, Target string // commits
	// Checkout is the user's, if there is one. Copies of its untracked files stay.
	Checkout string
}

// Swap is a worktree that holds the target's settings. The zero Swap has changed nothing.
type Swap struct {
	// Target is the commit that the settings come from.
	Target string
	// Paths are the files that the work has otherwise.
	Paths []string

	repo       *git.Repo
	dir        string
	work, tree string
	aside      []string
}

// Use puts the target's settings in place of the work's, in the files and in the
// index. HEAD stays, so git can still show the work's.
func Use(ctx context.Context, opts Options) (*Swap, error) {
	opened, err := git.Open(ctx, opts.Dir)
	if err != nil {
		return nil, err
	}
	// The agent may change the .git file before Undo.
	s := &Swap{Target: opts.Target, dir: opts.Dir, work: opts.Work, repo: opened.With("GIT_DIR="+opened.GitDir, "GIT_WORK_TREE="+opts.Dir)}
	settings, err := findFiles(ctx, opened, opts.Target)
	if err != nil {
		return nil, err
	}
	changes, err := opened.Diff(ctx, opts.Target, opts.Work)
	if err != nil {
		return nil, err
	}
	if err := s.dropUncommitted(ctx, settings, opts.Checkout); err != nil {
		return nil, err
	}
	var edits []git.Entry
	for _, c := range changes {
		// Gemini CLI reads its variables, such as its system prompt's file, from .env.
		if settings.has(c.Old.Path) || strings.EqualFold(c.Old.Path, ".env") {
			edits, s.Paths = append(edits, c.Old), append(s.Paths, c.Old.Path)
		}
	}
	if len(edits) == 0 {
		return s, nil
	}
	if s.tree, err = opened.EditTree(ctx, opts.Work, edits); err != nil {
		return nil, err
	}
	return s, s.repo.ReadTree(ctx, git.Overwrite, s.work, s.tree)
}

// dropUncommitted takes away the settings that setup or an earlier job wrote,
// since that was the work's code too.
func (s *Swap) dropUncommitted(ctx context.Context, settings files, checkout string) error {
	untracked, err := s.repo.List(ctx, git.Listing{Untracked: true})
	if err != nil {
		return err
	}
	for _, name := range untracked {
		name = strings.TrimSuffix(name, "/")
		file := filepath.Join(s.dir, name)
		switch {
		case !names().MatchString(name), strings.HasSuffix(name, asideSuffix):
		case checkout != "" && sameContent(file, filepath.Join(checkout, name)):
		default:
			if err := os.Rename(file, file+asideSuffix); err != nil {
				return err
			}
			s.aside = append(s.aside, name)
		}
	}
	modified, err := s.repo.List(ctx, git.Listing{Modified: true})
	if err != nil {
		return err
	}
	return s.repo.CheckOut(ctx, true, slices.DeleteFunc(modified, func(name string) bool { return !settings.has(name) }))
}

func sameContent(a, b string) bool {
	first, firstErr := os.ReadFile(a)
	second, secondErr := os.ReadFile(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// Undo brings back the work's settings, and leaves all other files as they are.
func (s *Swap) Undo(ctx context.Context) error {
	if s.tree != "" {
		if err := s.repo.ReadTree(ctx, git.Overwrite, s.tree, s.work); err != nil {
			return err
		}
	}
	if len(s.aside) == 0 {
		return nil
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range s.aside {
		if err := root.Rename(name+asideSuffix, name); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// CheckCheckout returns an error if the user's checkout holds a change that
// alters any of paths, from which orch itself reads who reviews it, and how.
func CheckCheckout(ctx context.Context, repo *git.Repo, change job.Change, paths ...string) error {
	if repo.Top == "" {
		return nil
	}
	held, err := repo.Holds(ctx, "HEAD", change.Commit)
	if err != nil {
		return err
	}
	if !held {
		return nil
	}
	changed, err := repo.In(repo.Top).Diff(ctx, change.Base, change.Commit, paths...)
	if err != nil {
		return err
	}
	if len(changed) > 0 {
		return fmt.Errorf("the work changes %s, which would configure its own review: switch to the target branch, and name the branch to review", text.Path(changed[0].New.Path))
	}
	return nil
}
