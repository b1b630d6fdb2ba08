package runs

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
	out, err := repo.Git("rev-list", "--topo-order", "--no-commit-header", "--format=%H %B%x00", "--fixed-strings",
		"--grep=This takes back ", "--grep=This reverts commit ", commit+".."+tip, "--").Line(ctx)
	if err != nil {
		return "", err
	}
	var cancelled []string // by a later revert that still stands
	for entry := range strings.SplitSeq(out, "\x00") {
		id, message, _ := strings.Cut(strings.TrimSpace(entry), " ")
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
		for _, span := range spans {
			if merged, err := mergedIn(ctx, repo, commit, span[0], span[1]); err != nil || merged {
				return id, err
			}
		}
	}
	return "", nil
}

// mergedIn reports whether the landing from..to merged commit in. Its own commits
// do not count: a branch that was cut from one has no part in it.
func mergedIn(ctx context.Context, repo *git.Repo, commit, from, to string) (bool, error) {
	if exist, err := repo.Holds(ctx, to, from); err != nil || !exist {
		return false, err
	}
	all, err := repo.Git("rev-list", from+".."+to, "--").Line(ctx)
	if err != nil || !strings.Contains(all, commit) {
		return false, err
	}
	own, err := repo.Git("rev-list", "--first-parent", from+".."+to, "--").Line(ctx)
	return !strings.Contains(own, commit), err
}
