package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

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
