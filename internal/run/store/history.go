package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// maxSearched is how many commits that touch a change's files are searched for it.
const maxSearched = 50

// history finds changes in a branch by their content, since a squash, a rebase
// and a revert all make ancestry say the wrong thing. It moves no ref.
type history struct {
	repo   *git.Repo
	merger *merge.Repo // only has and its callers need it
	// err is the first failure. Once it is set, no answer counts.
	err error
}

func (h *history) note(err error) { h.err = cmp.Or(h.err, err) }

// stands reports whether t's work came into tip's history, at arrived if that is
// known, and has not been taken back. Later edits do not take it back.
func (h *history) stands(ctx context.Context, tip, arrived string, t *schedule.Task) bool {
	c := t.Result().Change()
	if !h.exist(ctx, c.Base, c.Commit) {
		return arrived != ""
	}
	if arrived == "" {
		arrived = h.arrival(ctx, tip, c, t)
	}
	if arrived == "" {
		return false
	}
	reverts := h.commits(ctx, git.Walk{From: []string{tip}, Not: []string{arrived}, Touching: somePaths(t), Saying: []string{"revert", "reapply"}})
	// The latest commit that is plainly with or without it decides.
	for _, commit := range slices.Concat([]string{tip}, reverts[:min(len(reverts), maxSearched)]) {
		if h.has(ctx, commit, job.Change{Base: c.Commit, Commit: c.Base}) {
			return false
		}
		if h.has(ctx, commit, c) {
			break
		}
	}
	return true
}

// arrival returns the commit with which tip's history came to hold c, the work of tasks, or "".
func (h *history) arrival(ctx context.Context, tip string, c job.Change, tasks ...*schedule.Task) string {
	if tip == c.Base && tip != c.Commit || !h.exist(ctx, c.Base, c.Commit) {
		return ""
	}
	merged, err := h.repo.IsAncestor(ctx, c.Commit, tip)
	h.note(err)
	if merged {
		return c.Commit
	}
	if c.Base == c.Commit { // every commit would have it
		return ""
	}
	commits := h.commits(ctx, git.Walk{From: []string{tip}, Not: []string{c.Base}, Touching: somePaths(tasks...), OldestFirst: true})
	for _, commit := range append(commits[:min(len(commits), maxSearched)], tip) {
		if h.has(ctx, commit, c) {
			return commit
		}
	}
	return ""
}

// has reports whether applying c to commit would change nothing.
func (h *history) has(ctx context.Context, commit string, c job.Change) bool {

	if h.err != nil {
		return false
	}
	applied, err := h.merger.Merge(ctx, merge.Options{Onto: commit, Base: c.Base, Commit: c.Commit, Reapply: true, DryRun: true})
	h.note(err)
	return len(applied.Conflicts) == 0 && applied.Tree == h.tree(ctx, commit)
}

// somePaths picks the paths by which to find work. A squash or a revert touches them all.
func somePaths(tasks ...*schedule.Task) (paths []string) {
	for _, t := range tasks {
		paths = append(paths, t.Result().Paths()...)
	}
	return paths[:min(len(paths), 100)]
}

func (h *history) tree(ctx context.Context, commit string) string {
	tree, err := h.repo.Resolve(ctx, commit+"^{tree}")
	h.note(err)
	return tree
}

func (h *history) commits(ctx context.Context, w git.Walk) []string {
	commits, err := h.repo.Commits(ctx, w)
	h.note(err)
	return commits
}

// holds is [git.Repo.Holds].
func (h *history) holds(ctx context.Context, tip, commit string) bool {
	holds, err := h.repo.Holds(ctx, tip, commit)
	h.note(err)
	return holds
}

// exist reports whether git still has all of commits.
func (h *history) exist(ctx context.Context, commits ...string) bool {
	exist, err := h.repo.Exist(ctx, commits...)
	h.note(err)
	return exist
}

// RevertMessage is the message of a commit that takes back the landing from..to.
// [RevertOf] finds it by that, in any clone.
func RevertMessage(run, from, to string) string {
	return fmt.Sprintf("Revert orch run %s\n\nThis takes back %s..%s.\n", run, text.ShortID(from), text.ShortID(to))
}

var (
	takesBack  = text.Pattern(`(?m)^This takes back ([0-9a-f]+)\.\.([0-9a-f]+)\.$`)
	gitReverts = text.Pattern(`This reverts commit ([0-9a-f]{4,})`)
)

// RevertOf returns the commit of tip's that took back the landing, or the merge,
// which brought commit in. It is "" if there is none, or if `git revert` took that back in turn.
func RevertOf(ctx context.Context, repo *git.Repo, commit, tip string) (string, error) {
	log, err := repo.Log(ctx, git.Walk{From: []string{tip}, Not: []string{commit}, Saying: []string{"This takes back ", "This reverts commit "}})
	if err != nil {
		return "", err
	}
	h := history{repo: repo}
	var cancelled []string // by a later revert that still stands
	for _, entry := range log {
		id, message := entry.ID, entry.Message
		if slices.ContainsFunc(cancelled, func(short string) bool { return strings.HasPrefix(id, short) }) {
			continue
		}
		var spans [][2]string
		for _, match := range gitReverts().FindAllStringSubmatch(message, -1) {
			cancelled, spans = append(cancelled, match[1]), append(spans, [2]string{match[1] + "^", match[1]})
		}
		if span := takesBack().FindStringSubmatch(message); span != nil {
			spans = append(spans, [2]string{span[1], span[2]})
		}
		if slices.ContainsFunc(spans, func(span [2]string) bool { return h.mergedIn(ctx, commit, span[0], span[1]) }) {
			return id, h.err
		}
	}
	return "", h.err
}

// mergedIn reports whether the landing from..to merged commit in. Its own commits
// do not count: a branch that was cut from one has no part in it.
func (h *history) mergedIn(ctx context.Context, commit, from, to string) bool {
	all := git.Walk{From: []string{to}, Not: []string{from}}
	own := git.Walk{From: all.From, Not: all.Not, FirstParent: true}
	return h.holds(ctx, to, from) && slices.Contains(h.commits(ctx, all), commit) && !slices.Contains(h.commits(ctx, own), commit)
}
