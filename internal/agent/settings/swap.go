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
	edits, err := targetVersions(ctx, opened, opts, settings)
	if err != nil {
		return nil, err
	}
	if err := s.dropUncommitted(ctx, settings, opts.Checkout); err != nil {
		return nil, err
	}
	if len(edits) == 0 {
		return s, nil
	}
	for _, edit := range edits {
		s.Paths = append(s.Paths, edit.Path)
	}
	if s.tree, err = opened.EditTree(ctx, opts.Work, edits); err != nil {
		return nil, err
	}
	return s, s.move(ctx, s.work, s.tree)
}

// targetVersions returns the edits that undo what the work did to the settings.
func targetVersions(ctx context.Context, repo *git.Repo, opts Options, settings files) ([]git.TreeEdit, error) {
	diff, err := repo.Git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", opts.Target, opts.Work).Fields(ctx)
	if err != nil {
		return nil, err
	}
	var edits []git.TreeEdit
	for entry := range slices.Chunk(diff, 2) { // ":oldmode newmode oldid newid status", path
		// Gemini CLI reads its variables, such as its system prompt's file, from .env.
		if fields := strings.Fields(entry[0][1:]); settings.has(entry[1]) || strings.EqualFold(entry[1], ".env") {
			edits = append(edits, git.TreeEdit{Path: entry[1], Mode: fields[0], ID: fields[2]})
		}
	}
	return edits, nil
}

// dropUncommitted takes away the settings that setup or an earlier job wrote,
// since that was the work's code too.
func (s *Swap) dropUncommitted(ctx context.Context, settings files, checkout string) error {
	listed, err := s.repo.Git("ls-files", "-z", "-t", "--modified", "--others").Fields(ctx)
	if err != nil {
		return err
	}
	var modified strings.Builder
	for _, line := range listed {
		tag, name, _ := strings.Cut(strings.TrimSuffix(line, "/"), " ")
		file := filepath.Join(s.dir, name)
		switch {
		case tag == "C" && settings.has(name):
			modified.WriteString(name + "\x00")
		case tag != "?", !names().MatchString(name), strings.HasSuffix(name, asideSuffix):
		case checkout != "" && sameContent(file, filepath.Join(checkout, name)):
		default:
			if err := os.Rename(file, file+asideSuffix); err != nil {
				return err
			}
			s.aside = append(s.aside, name)
		}
	}
	if modified.Len() == 0 {
		return nil
	}
	return s.repo.Git("checkout-index", "--force", "--index", "-z", "--stdin").Stdin(strings.NewReader(modified.String())).Run(ctx)
}

func sameContent(a, b string) bool {
	first, firstErr := os.ReadFile(a)
	second, secondErr := os.ReadFile(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// move rewrites only the files in which two trees differ.
func (s *Swap) move(ctx context.Context, from, to string) error {
	return s.repo.Git("read-tree", "--reset", "-u", "--no-recurse-submodules", from, to).Run(ctx)
}

// Undo brings back the work's settings, and leaves all other files as they are.
func (s *Swap) Undo(ctx context.Context) error {
	if err := s.undo(ctx); err != nil {
		return fmt.Errorf("bring back the work's agent settings: %w", err)
	}
	return nil
}

func (s *Swap) undo(ctx context.Context) error {
	if s.tree != "" {
		if err := s.move(ctx, s.tree, s.work); err != nil {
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
