// Package worktrees says how each of a person's worktrees stands against the target.
package worktrees

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
	"github.com/orch/orch/worktree"
)

// Worktree is one entry of `orch worktrees --json`.
type Worktree struct {
	Path string `json:"path"`
	// Branch is empty if HEAD is detached.
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Ahead and Behind count commits against the target.
	Ahead  int  `json:"ahead"`
	Behind int  `json:"behind"`
	Dirty  bool `json:"dirty"`
	// Scope says where the branch's scope comes from; empty if it has none.
	Scope      string     `json:"scope"`
	OutOfScope []string   `json:"out_of_scope"`
	Conflicts  []Conflict `json:"conflicts"`

	written []string
}

// Conflict names the paths that would not merge with the target, or with another worktree's commits.
type Conflict struct {
	With  string   `json:"with"`
	Paths []string `json:"paths"`
}

func (w *Worktree) name() string { return cmp.Or(w.Branch, text.ShortID(w.Commit)) }

// List describes every worktree but those of orch's pool. It changes nothing but for unreferenced objects.
func List(ctx context.Context, repo *git.Repo, target string) ([]*Worktree, error) {
	checkouts, err := repo.Checkouts(ctx)
	if err != nil {
		return nil, err
	}
	merger := merge.Of(repo)
	defer merger.Close()
	l := lister{repo: repo, merger: merger, target: target}
	all := []*Worktree{}
	for _, checkout := range checkouts {
		if worktree.IsPooled(checkout.GitDir) {
			continue
		}
		w, err := l.describe(ctx, checkout)
		if err == nil {
			err = l.predictConflicts(ctx, w, all)
		}
		if err != nil {
			return nil, fmt.Errorf("look at %s: %w", checkout.Top, err)
		}
		all = append(all, w)
	}
	return all, nil
}

type lister struct {
	repo   *git.Repo
	merger *merge.Repo
	target string
}

func (l lister) describe(ctx context.Context, checkout *git.Repo) (_ *Worktree, err error) {
	w, target := &Worktree{Path: checkout.Top, OutOfScope: []string{}, Conflicts: []Conflict{}}, refname.Branch(l.target)
	if w.Branch, err = checkout.CurrentBranch(ctx); err != nil {
		return nil, err
	}
	clean, err := checkout.IsClean(ctx, false)
	if err != nil {
		return nil, err
	}
	head, err := checkout.Lookup(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	w.Dirty, w.Commit = !clean, head[0]
	if w.Commit == "" { // an orphan branch with no commit yet
		return w, nil
	}
	behind, err := l.repo.Commits(ctx, git.Walk{From: []string{target}, Not: []string{w.Commit}})
	if err != nil {
		return nil, err
	}
	ahead, err := l.repo.Commits(ctx, git.Walk{From: []string{w.Commit}, Not: []string{target}})
	w.Ahead, w.Behind = len(ahead), len(behind)
	if w.Ahead == 0 {
		return w, err
	}
	return w, l.readChanges(ctx, w)
}

func (l lister) readChanges(ctx context.Context, w *Worktree) error {
	target := refname.Branch(l.target)
	fork, err := l.repo.MergeBase(ctx, target, w.Commit)
	if fork == "" { // unrelated histories, such as a gh-pages branch
		return err
	}
	changes, err := l.repo.Diff(ctx, fork, w.Commit)
	if err != nil {
		return err
	}
	w.written = text.Each(changes, func(c git.Change) string { return c.New.Path })
	checked, err := guard.Check(ctx, l.repo, guard.Request{Branch: w.Commit, As: w.Branch, Base: target}, guard.Committed)
	w.Scope = checked.Source
	for _, v := range checked.Violations {
		if !slices.Contains(w.OutOfScope, v.Path) {
			w.OutOfScope = append(w.OutOfScope, v.Path)
		}
	}
	return err
}

// predictConflicts merges w with the target, and with each of others that wrote one of its paths.
func (l lister) predictConflicts(ctx context.Context, w *Worktree, others []*Worktree) error {
	if len(w.written) > 0 && w.Behind > 0 {
		paths, err := l.conflicts(ctx, refname.Branch(l.target), w.Commit)
		if err != nil {
			return err
		}
		w.conflictsWith(l.target, paths)
	}
	written := map[string]bool{}
	for _, path := range w.written {
		written[path] = true
	}
	for _, other := range others {
		if !slices.ContainsFunc(other.written, func(path string) bool { return written[path] }) {
			continue
		}
		paths, err := l.conflicts(ctx, other.Commit, w.Commit)
		if err != nil {
			return err
		}
		// The rest come from commits of the target that only one of them has.
		paths = slices.DeleteFunc(paths, func(path string) bool { return !written[path] || !slices.Contains(other.written, path) })
		w.conflictsWith(other.name(), paths)
		other.conflictsWith(w.name(), paths)
	}
	return nil
}

func (l lister) conflicts(ctx context.Context, onto, commit string) (paths []string, err error) {
	merged, err := l.merger.Merge(ctx, merge.Options{Onto: onto, Commit: commit, AttributesFrom: refname.Branch(l.target), DryRun: true})
	for _, conflict := range merged.Conflicts {
		paths = append(paths, conflict.Path)
	}
	return slices.Compact(paths), err
}

func (w *Worktree) conflictsWith(other string, paths []string) {
	if len(paths) > 0 {
		w.Conflicts = append(w.Conflicts, Conflict{With: other, Paths: paths})
	}
}

// Table lays worktrees out for a person.
func Table(all []*Worktree) string {
	rows := [][]string{{"BRANCH", "AHEAD", "BEHIND", "FILES", "SCOPE", "CONFLICTS", "PATH"}}
	for _, w := range all {
		files, scope, conflicts := "clean", "-", []string{}
		if w.Dirty {
			files = "dirty"
		}
		if len(w.OutOfScope) > 0 {
			scope = "out: " + text.Paths(w.OutOfScope, 2)
		} else if w.Scope != "" {
			scope = "ok"
		}
		for _, c := range w.Conflicts {
			conflicts = append(conflicts, fmt.Sprintf("%s (%s)", text.Line(c.With), text.Paths(c.Paths, 2)))
		}
		if len(conflicts) == 0 {
			conflicts = append(conflicts, "-")
		}
		rows = append(rows, []string{text.Line(w.name()), fmt.Sprint(w.Ahead), fmt.Sprint(w.Behind), files, scope, text.List(conflicts, 3), text.Path(w.Path)})
	}
	return strings.Join(text.Columns(rows), "\n")
}
