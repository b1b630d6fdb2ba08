package guard

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
)

// claim is the guard's belief that some incoming commits are the work of a
// branch or worker, and so have to keep to its scope.
//
// Git tells a hook only the new commit. Whose work that holds is pieced
// together from the command's arguments, the messages of merge commits, the
// trailers of task commits, and the branches that hold the same commits.
type claim struct {
	name   string // of the branch, without its remote
	commit string // the last of the commits
	// task is set for a task commit, which answers for itself alone.
	task bool
	// holder is set if the only evidence is that this branch holds the commit.
	holder branch
}

var mergeSubject = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^Merge (?:branch '|remote-tracking branch '[^/\s]+/)(\S+)'`)
})

// claims lists the claims on a graph, some of them for branches with no scope.
func (g *guard) claims(ctx context.Context, m move, gr graph) ([]claim, error) {
	var claims []claim
	if !m.onServer && len(gr.commits) > 0 {
		claims = slices.DeleteFunc(slices.Clone(m.named), func(c claim) bool { return !gr.has(c.commit) })
		for _, commit := range gr.commits {
			if match := mergeSubject().FindStringSubmatch(commit.Message); match != nil && len(commit.Parents) == 2 && gr.has(commit.Parents[1]) {
				claims = append(claims, claim{name: match[1], commit: commit.Parents[1]})
			}
		}
		held, err := g.holdersClaims(ctx, m, gr)
		if err != nil {
			return nil, err
		}
		claims = append(claims, held...)
	}
	for _, commit := range gr.commits {
		if runID, workerID := trailers(commit.Message); runID != "" && workerID != "" && len(commit.Parents) == 1 {
			claims = append(claims, claim{commit: commit.ID, task: true})
		}
	}
	return claims, nil
}

// holdersClaims has an empty commit for a branch that comes in only in part.
func (g *guard) holdersClaims(ctx context.Context, m move, gr graph) ([]claim, error) {
	roots, _ := gr.ends()
	holders, err := g.holders(ctx, roots)
	var claims []claim
	for _, b := range holders {
		if b.name() == m.branch {
			continue
		}
		c := claim{name: b.name(), holder: b}
		if gr.has(b.tip) {
			c.commit = b.tip
		}
		claims = append(claims, c)
	}
	return claims, err
}

// incomingPart finds the last commit that comes in of a branch that comes in
// only in part. It is "" if a branch that comes in whole accounts for that part,
// as the branch does from which this one was cut.
func (g *guard) incomingPart(ctx context.Context, gr graph, b branch) (string, error) {
	_, heads := gr.ends()
	part, err := g.repo.MergeBase(ctx, append([]string{b.tip}, heads...)...)
	if err != nil {
		return "", err
	}
	var tips []string
	for _, other := range g.branches {
		tips = append(tips, other.tip)
	}
	if !gr.has(part) || gr.ancestry(tips...)[part] {
		return "", nil
	}
	return part, nil
}

// borrowed reports whether the reflogs show that a holder did not write the
// commit, but was cut from a branch that had it.
func (g *guard) borrowed(ctx context.Context, m move, c claim) (bool, error) {
	own, err := g.reflog(ctx, c.holder)
	if err != nil {
		return false, err
	}
	if len(own) > 0 && own[len(own)-1].Commit == c.commit {
		from, created := strings.CutPrefix(own[len(own)-1].Message, "branch: Created from ")
		if origin := g.find(from); created && from != "HEAD" && origin.ref != "" && origin.name() != c.name {
			return true, nil
		}
		past, err := g.reflog(ctx, g.branches[refname.Branch(m.branch)])
		if err != nil || created && from == "HEAD" && slices.ContainsFunc(past, func(e git.ReflogEntry) bool { return e.Commit == c.commit }) {
			return err == nil, err
		}
	}
	holders, err := g.holders(ctx, []string{c.commit})
	if err != nil {
		return false, err
	}
	for _, other := range holders {
		entries, err := g.reflog(ctx, other)
		if err != nil {
			return false, err
		}
		if other.name() != c.name && slices.ContainsFunc(entries, func(e git.ReflogEntry) bool { return e.Commit == c.commit && madeHere(e) }) {
			return true, nil
		}
	}
	return false, nil
}

// assignClaim has a nil scope if the claim's commits are bound by none.
func (g *guard) assignClaim(ctx context.Context, r *rules, c claim, gr graph) (a assignment, err error) {
	var w *worker
	switch {
	case c.task:
		w, err = g.workerIn(trailers(gr.byID[c.commit].Message))
	case c.name == g.defaultBranch.name() || fits(c.name, r.guard.Protect...):
		return assignment{}, nil
	default:
		w, err = g.workerOn(c.name)
	}
	switch {
	case err != nil || w != nil && w.vouchesFor(c.commit):
		return assignment{}, err
	case w != nil:
		return r.assignWorker(w), nil
	case !c.task:
		return g.assignByName(r, c.name), nil
	}
	// The run took place in another clone. What no worker may write is still known.
	var forbidden []string
	if r.planText != nil {
		if p, err := g.loadPlan(ctx, r, r.planText); err == nil {
			forbidden = p.ForbiddenArtifacts
		}
	}
	return assignment{scope: r.scope(orEverything(nil), forbidden), source: "forbidden_artifacts"}, nil
}
