package store

import (
	"context"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/merge"
)

// maxSearched is how many commits that touch a change's files are searched for it.
const maxSearched = 50

// history finds changes in a branch by their content, since a squash, a rebase
// and a revert all make ancestry say the wrong thing. It moves no ref.
type history struct {
	repo   *git.Repo
	merger *merge.Repo // opened on first use
}

func (h *history) close() {
	if h.merger != nil {
		_ = h.merger.Close() // it has only read
	}
}

// missing returns those of workers, who landed with d, whose work tip is without.
func (h *history) missing(ctx context.Context, tip string, d schedule.Delivery, workers []*schedule.Task) ([]*schedule.Task, error) {
	arrived, err := h.arrival(ctx, tip, job.Change{Base: d.From, Commit: d.To.Commit}, pathsOf(d.Work...))
	if err != nil {
		return nil, err
	}
	var missing []*schedule.Task
	for _, w := range workers {
		stands, err := h.stands(ctx, tip, arrived, w.Result().Change(), pathsOf(w))
		if err != nil {
			return nil, err
		}
		if !stands {
			missing = append(missing, w)
		}
	}
	return missing, nil
}

// stands reports whether c came into tip's history, at arrived if that is
// known, and has not been taken back. Later edits do not take it back.
func (h *history) stands(ctx context.Context, tip, arrived string, c job.Change, paths []string) (bool, error) {
	exist, err := h.exist(ctx, c.Base, c.Commit)
	if err != nil || !exist {
		return arrived != "", err
	}
	if arrived == "" {
		if arrived, err = h.arrival(ctx, tip, c, paths); err != nil || arrived == "" {
			return false, err
		}
	}
	reverts, err := h.repo.Commits(ctx, git.Walk{From: []string{tip}, Not: []string{arrived}, Touching: sample(paths), Saying: []string{"revert", "reapply"}})
	if err != nil {
		return false, err
	}
	// The latest commit that is plainly with or without it decides.
	for _, commit := range slices.Concat([]string{tip}, reverts[:min(len(reverts), maxSearched)]) {
		if without, err := h.holds(ctx, commit, job.Change{Base: c.Commit, Commit: c.Base}); err != nil || without {
			return false, err
		}
		if with, err := h.holds(ctx, commit, c); err != nil || with {
			return with, err
		}
	}
	return true, nil
}

// arrival returns the commit with which tip's history came to hold c, or "".
func (h *history) arrival(ctx context.Context, tip string, c job.Change, paths []string) (string, error) {
	if tip == c.Base && tip != c.Commit {
		return "", nil
	}
	if exist, err := h.exist(ctx, c.Base, c.Commit); err != nil || !exist {
		return "", err
	}
	if merged, err := h.repo.IsAncestor(ctx, c.Commit, tip); err != nil || merged {
		return c.Commit, err
	}
	if c.Base == c.Commit { // every commit would hold it
		return "", nil
	}
	commits, err := h.repo.Commits(ctx, git.Walk{From: []string{tip}, Not: []string{c.Base}, Touching: sample(paths), OldestFirst: true})
	if err != nil {
		return "", err
	}
	for _, commit := range append(commits[:min(len(commits), maxSearched)], tip) {
		if held, err := h.holds(ctx, commit, c); err != nil || held {
			return commit, err
		}
	}
	return "", nil
}

// holds reports whether applying c to commit would change nothing.
func (h *history) holds(ctx context.Context, commit string, c job.Change) (_ bool, err error) {
	if h.merger == nil {
		if h.merger, err = merge.Open(ctx, h.repo.Dir()); err != nil {
			return false, err
		}
	}
	applied, err := h.merger.Merge(ctx, merge.Options{Onto: commit, Base: c.Base, Commit: c.Commit, Reapply: true, DryRun: true})
	if err != nil || len(applied.Conflicts) > 0 {
		return false, err
	}
	tree, err := h.repo.Resolve(ctx, commit+"^{tree}")
	return tree == applied.Tree, err
}

// sample picks the paths by which to find a change. A squash or a revert touches them all.
func sample(paths []string) []string { return paths[:min(len(paths), 100)] }

// changed returns the paths in which two commits differ.
func (h *history) changed(ctx context.Context, a, b string) (map[string]bool, error) {
	changes, err := h.repo.Diff(ctx, a, b)
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.New.Path] = true
	}
	return changed, err
}

// exist reports whether git still has all of commits.
func (h *history) exist(ctx context.Context, commits ...string) (bool, error) {
	found, err := h.repo.Lookup(ctx, commits...)
	return !slices.Contains(found, ""), err
}
