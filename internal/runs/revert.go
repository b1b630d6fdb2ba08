package runs

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// Revert is a commit of `orch undo` that took back the landing From..To.
type Revert struct{ From, To string }

// Message is the commit's message, by which any clone can find it again.
func (r Revert) Message(run string) string {
	return fmt.Sprintf("Revert orch run %s\n\nThis takes back %s..%s.\n", run, text.ShortID(r.From), text.ShortID(r.To))
}

// Brought reports whether the landing merged commit in. Its own commits do not
// count: a branch that was cut from one has no part in it.
func (r Revert) Brought(ctx context.Context, repo *git.Repo, commit string) (bool, error) {
	if held, err := repo.Holds(ctx, r.To, r.From); err != nil || !held {
		return false, err
	}
	all, err := repo.Git("rev-list", r.From+".."+r.To, "--").Line(ctx)
	if err != nil || !strings.Contains(all, commit) {
		return false, err
	}
	own, err := repo.Git("rev-list", "--first-parent", r.From+".."+r.To, "--").Line(ctx)
	return !strings.Contains(own, commit), err
}

var takesBack = regexp.MustCompile(`(?m)^This takes back ([0-9a-f]+)\.\.([0-9a-f]+)\.$`)

// Reverts finds those in a range of commits, less any that `git revert` has taken back in turn.
func Reverts(ctx context.Context, repo *git.Repo, span string) ([]Revert, error) {
	const gitReverts = "This reverts commit "
	out, err := repo.Git("rev-list", "--no-commit-header", "--format=%H %B%x00", "--fixed-strings",
		"--grep=This takes back ", "--grep="+gitReverts, span, "--").Line(ctx)
	var reverts []Revert
	for commit := range strings.SplitSeq(out, "\x00") {
		id, message, _ := strings.Cut(strings.TrimSpace(commit), " ")
		if match := takesBack.FindStringSubmatch(message); match != nil && !strings.Contains(out, gitReverts+id) {
			reverts = append(reverts, Revert{From: match[1], To: match[2]})
		}
	}
	return reverts, err
}
