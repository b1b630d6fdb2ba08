package guard

import (
	"context"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
)

// graph is the commits that a move brings into a branch.
type graph struct {
	commits []git.Commit // oldest first
	byID    map[string]git.Commit
}

// readGraph lists the commits that heads hold and known do not.
func (g *guard) readGraph(ctx context.Context, heads, known []string) (graph, error) {
	ids, err := g.repo.Commits(ctx, git.Walk{From: heads, Not: known, OldestFirst: true})
	if err != nil {
		return graph{}, err
	}
	var commits []git.Commit
	for _, id := range ids {
		commit, err := g.objects.Commit(ctx, id)
		if err != nil {
			return graph{}, err
		}
		commits = append(commits, commit)
	}
	return newGraph(commits), nil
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

// holders returns the branches that hold any of the commits.
func (g *guard) holders(ctx context.Context, commits []string) ([]branch, error) {
	holding, err := g.repo.Branches(ctx, commits...)
	var holders []branch
	for _, held := range holding {
		if b, ok := g.branches[held.Ref]; ok {
			holders = append(holders, b)
		}
	}
	return holders, err
}

// reflog lists where a local branch has been, the latest first.
func (g *guard) reflog(ctx context.Context, b branch) ([]git.ReflogEntry, error) {
	entries, known := g.reflogs[b.ref]
	if known || !b.isLocal() {
		return entries, nil
	}
	entries, err := g.repo.Reflog(ctx, b.ref, 0)
	g.reflogs[b.ref] = entries
	return entries, err
}

// madeHere reports whether the entry's commit was written on the branch, rather
// than taken over from elsewhere.
func madeHere(e git.ReflogEntry) bool {
	action, detail, _ := strings.Cut(e.Message, ": ")
	verb, _, _ := strings.Cut(action, " ")
	return slices.Contains([]string{"commit", "cherry-pick", "revert", "am"}, verb) && detail != "fast-forward" ||
		strings.HasPrefix(detail, "Merge made by")
}
