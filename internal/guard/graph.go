package guard

import (
	"slices"

	"github.com/orch/orch/internal/git"
)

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
