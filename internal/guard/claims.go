package guard

import (
	"context"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// claim is the guard's belief that some incoming commits are the work of a
// branch or worker, and so have to keep to its scope.
//
// Git tells a hook only the new commit. Whose work that holds is pieced
// together from the command's arguments, the messages of merge commits, the
// trailers of task commits, the branches that hold the same commits, and their reflogs.
type claim struct {
	name   string // of the branch, without its remote
	commit string // the last of the commits
	// task is set for a task commit, which answers for itself alone.
	task bool
	// holder is set if the only evidence is that this branch holds the commit, or once did.
	holder branch
}

var mergeSubject = text.Pattern(`^Merge (?:branch '|remote-tracking branch '[^/\s]+/)(\S+)'`)

// claims lists the claims on the commits, some of them for branches with no scope.
// One has no commit if its holder comes in only in part.
func (q *inquiry) claims(ctx context.Context) (claims []claim) {
	if !q.move.onServer && len(q.commits) > 0 {
		claims = slices.DeleteFunc(slices.Clone(q.move.named), func(c claim) bool { return !q.has(c.commit) })
		for _, commit := range q.commits {
			if runID, _ := trailers(commit.Message); runID != "" { // a run's merge, which it has held to the worker's scope
				continue
			}
			if match := mergeSubject().FindStringSubmatch(commit.Message); match != nil && len(commit.Parents) == 2 && q.has(commit.Parents[1]) {
				claims = append(claims, claim{name: match[1], commit: commit.Parents[1]})
			}
		}
		roots, _ := q.ends()
		holders := q.holders(ctx, roots...)
		for _, b := range holders {
			switch {
			case b.name() == q.move.branch:
			case q.has(b.tip):
				claims = append(claims, claim{name: b.name(), holder: b, commit: b.tip})
			default:
				claims = append(claims, claim{name: b.name(), holder: b})
			}
		}
		if len(holders) > 0 { // an ordinary commit has none, and should not pay for the reflogs
			claims = append(claims, q.loggedClaims(ctx)...)
		}
	}
	for _, commit := range q.commits {
		if runID, workerID := trailers(commit.Message); runID != "" && workerID != "" && len(commit.Parents) == 1 {
			claims = append(claims, claim{commit: commit.ID, task: true})
		}
	}
	return claims
}

// incomingPart finds the last commit that comes in of a branch that comes in
// only in part. It is "" if a branch that comes in whole accounts for that part,
// as the branch does from which this one was cut.
func (q *inquiry) incomingPart(ctx context.Context, b branch) string {
	_, heads := q.ends()
	part, err := q.repo.MergeBase(ctx, append([]string{b.tip}, heads...)...)
	q.note(err)
	tips := text.Each(q.sortedBranches(), func(b branch) string { return b.tip })
	if !q.has(part) || q.ancestry(tips...)[part] {
		return ""
	}
	return part
}

// assignClaim returns c with its commit known, and its scope. That is nil if c binds no commit to one.
func (q *inquiry) assignClaim(ctx context.Context, c claim) (claim, assignment) {
	a := q.scopeOf(ctx, c)
	if a.scope != nil && c.commit == "" {
		c.commit = q.incomingPart(ctx, c.holder)
	}
	if c.commit == "" {
		return c, assignment{}
	}
	return c, a
}

func (q *inquiry) scopeOf(ctx context.Context, c claim) assignment {
	r := q.inForce
	var t *task
	var err error
	switch {
	case c.task:
		t, err = q.taskIn(trailers(q.byID[c.commit].Message))
	case c.name == q.defaultBranch.name() || fits(c.name, r.guard.Protect...):
		return assignment{}
	default:
		t, err = q.taskOn(c.name)
	}
	q.note(err)
	switch {
	case t != nil && t.vouchesFor(c.commit):
		return assignment{}
	case t != nil:
		return r.assignTask(t)
	case !c.task:
		return q.assignByName(r, c.name)
	}
	// The run took place in another clone. What no worker may write is still known.
	var forbidden []string
	if r.planText != nil {
		if p, err := q.loadPlan(ctx, r, r.planText); err == nil {
			forbidden = p.ForbiddenArtifacts
		}
	}
	return assignment{scope: r.scope(orEverything(nil), forbidden), source: "forbidden_artifacts"}
}

// holders returns the branches that hold any of the commits.
func (q *inquiry) holders(ctx context.Context, commits ...string) (holders []branch) {
	holding, err := q.repo.Branches(ctx, commits...)
	q.note(err)
	for _, held := range holding {
		if b, ok := q.branches[held.Ref]; ok {
			holders = append(holders, b)
		}
	}
	return holders
}

// graph is the commits that a move brings into a branch.
type graph struct {
	commits []git.Commit // oldest first
	byID    map[string]git.Commit
}

func newGraph(commits []git.Commit) graph {
	byID := make(map[string]git.Commit, len(commits))
	for _, commit := range commits {
		byID[commit.ID] = commit
	}
	return graph{commits, byID}
}

func (gr graph) has(id string) bool {
	_, ok := gr.byID[id]
	return ok
}

// ancestry returns the graph's commits that the given ones hold, or are.
func (gr graph) ancestry(ids ...string) map[string]bool {
	reached := map[string]bool{}
	for pending := slices.Clone(ids); len(pending) > 0; pending = pending[1:] {
		if id := pending[0]; gr.has(id) && !reached[id] {
			reached[id] = true
			pending = append(pending, gr.byID[id].Parents...)
		}
	}
	return reached
}

// ends returns the commits with no parent in the graph, and those with no child.
func (gr graph) ends() (roots, heads []string) {
	hasChild := map[string]bool{}
	for _, commit := range slices.Backward(gr.commits) {
		if !slices.ContainsFunc(commit.Parents, gr.has) {
			roots = append(roots, commit.ID)
		}
		if !hasChild[commit.ID] {
			heads = append(heads, commit.ID)
		}
		for _, parent := range commit.Parents {
			hasChild[parent] = true
		}
	}
	return roots, heads
}

// mergesOf returns the merge commits that bring the given commit in.
func (gr graph) mergesOf(id string) []git.Commit {
	return slices.DeleteFunc(slices.Clone(gr.commits), func(c git.Commit) bool { return slices.Index(c.Parents, id) < 1 })
}
