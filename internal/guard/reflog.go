package guard

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
)

// position is a commit at which a local branch has stood. History does not show
// which of two branches was cut from the other, but their reflogs do.
type position struct {
	commit string
	// name is what the branch was called at the time.
	name string
	// made says that the commit was written on the branch.
	made bool
	// source is the name of the branch whose work the commit was then, if the reflog tells.
	source string
	// cutFrom is the revision from which the branch was created, in its first position.
	cutFrom string
}

var (
	renamed   = text.Pattern(`^Branch: (?:renamed|copied) (\S+) to `)
	takenFrom = text.Pattern(`^(?:branch: (?:Created from|Reset to) (\S+)|reset: moving to (\S+)|merge (\S+): Fast-forward|pull(?: -\S+)* [^-\s]\S* ([^-\s]\S*): Fast-forward)`)
	rebased   = text.Pattern(`\(finish\): \S+ onto (\w+)$`)
)

// positions lists where a local branch has been, the latest first.
func (q *inquiry) positions(ctx context.Context, b branch) []position {
	q.readReflogs(ctx, b)
	return q.reflogs[b.ref]
}

func (q *inquiry) readReflogs(ctx context.Context, branches ...branch) {
	var unread []string
	for _, b := range branches {
		if _, known := q.reflogs[b.ref]; !known && b.isLocal() {
			unread = append(unread, b.ref)
		}
	}
	logs, err := q.repo.Reflogs(ctx, unread)
	if err != nil {
		q.note(err)
		return
	}
	for _, ref := range unread {
		q.reflogs[ref] = q.readPositions(refname.Short(ref), logs[ref])
	}
}

func (g *guard) readPositions(name string, entries []git.ReflogEntry) (positions []position) {
	for i, e := range entries {
		if match := renamed().FindStringSubmatch(e.Message); match != nil {
			name = refname.Short(match[1])
		}
		action, detail, _ := strings.Cut(e.Message, ": ")
		verb, _, _ := strings.Cut(action, " ")
		p := position{commit: e.Commit, name: name}
		p.made = slices.Contains([]string{"commit", "cherry-pick", "revert", "am"}, verb) && detail != "fast-forward" || strings.HasPrefix(detail, "Merge made by")
		if match := rebased().FindStringSubmatch(e.Message); match != nil {
			p.made = e.Commit != match[1] && i+1 < len(entries) && e.Commit != entries[i+1].Commit
		}
		if match := takenFrom().FindStringSubmatch(e.Message); match != nil {
			p.source = g.nameOnce(cmp.Or(match[1:]...))
		} else if p.made || verb == "pull" || verb == "rebase" {
			p.source = name
		}
		if from, created := strings.CutPrefix(e.Message, "branch: Created from "); created {
			p.cutFrom = from
		}
		positions = append(positions, p)
	}
	return positions
}

// nameOnce is [guard.nameIn] for a revision that was typed in the past, and whose branch may be gone.
func (g *guard) nameOnce(revision string) string {
	start := startOf(revision)
	if start == "HEAD" || start == "@" {
		return ""
	}
	return cmp.Or(g.find(start), branch{ref: start}).name()
}

// loggedClaims returns a claim on the last of each series of incoming commits that
// the reflogs give one source. It finds the work of a branch that has since been
// renamed, rewritten or deleted, or has moved on.
func (q *inquiry) loggedClaims(ctx context.Context) (claims []claim) {
	branches := slices.DeleteFunc(q.sortedBranches(), func(b branch) bool { return b.name() == q.move.branch })
	q.readReflogs(ctx, branches...)
	switches := sync.OnceValue(func() []git.ReflogEntry {
		entries, _ := q.repo.Reflog(ctx, "HEAD", 0) // there may be no log
		return entries
	})
	for _, b := range branches {
		var later string // the source of the position before, in the list
		for _, p := range q.reflogs[b.ref] {
			if p.cutFrom == "HEAD" && q.has(p.commit) {
				p.source = q.deletedOrigin(p, switches())
			}
			if q.has(p.commit) && p.source != "" && p.source != later {
				later = p.source
				claims = append(claims, claim{name: p.source, commit: p.commit, holder: b})
			}
		}
	}
	return claims
}

// deletedOrigin returns the branch that was checked out when another was cut from HEAD
// at p, if that is gone, and its reflog with it. The log of HEAD still names it.
func (g *guard) deletedOrigin(p position, switches []git.ReflogEntry) string {
	for _, e := range slices.Backward(switches) {
		from, to, _ := strings.Cut(strings.TrimPrefix(e.Message, "checkout: moving from "), " to ")
		if e.Commit == p.commit && to == p.name && g.local(from).ref == "" {
			return from
		}
	}
	return ""
}

// othersWork returns the incoming commits beneath a claim that were written on another
// branch, such as the one from which the claim's was cut. They answer to that one's scope.
// A branch that is merged by name answers for all that it holds.
func (q *inquiry) othersWork(c claim) (commits []string) {
	if c.holder.ref == "" {
		return nil
	}
	beneath := q.ancestry(q.byID[c.commit].Parents...)
	for _, positions := range q.reflogs {
		for _, p := range positions {
			if p.made && p.name != c.name && beneath[p.commit] {
				commits = append(commits, p.commit)
			}
		}
	}
	slices.Sort(commits)
	return commits
}

// borrowed reports whether the reflogs show that the claim's branch did not
// write the commit, but took it from a branch that had it.
func (q *inquiry) borrowed(ctx context.Context, c claim) bool {
	if c.holder.ref == "" {
		return false
	}
	isAt := func(p position) bool { return p.commit == c.commit }
	var cutFromHead bool
	// The earliest visit tells how the branch came by the commit.
	for _, p := range slices.Backward(q.positions(ctx, c.holder)) {
		if !isAt(p) || p.name != c.name {
			continue
		}
		if origin := cmp.Or(q.find(p.cutFrom), q.named(p.source)); p.source != "" && p.source != c.name && origin.ref != "" {
			return true
		}
		cutFromHead = p.cutFrom == "HEAD"
		break
	}
	if cutFromHead && slices.ContainsFunc(q.positions(ctx, q.local(q.move.branch)), isAt) {
		return true
	}
	return slices.ContainsFunc(q.holders(ctx, c.commit), func(other branch) bool {
		return slices.ContainsFunc(q.positions(ctx, other), func(p position) bool {
			return isAt(p) && p.name != c.name && (p.made || cutFromHead && p.source == p.name)
		})
	})
}
