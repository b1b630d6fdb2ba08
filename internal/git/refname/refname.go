// Package refname spells the full name of every ref that orch reads or writes.
//
// Names are strings, since git takes one wherever it takes a revision. Those
// under refs/orch/ are a stored format.
package refname

import (
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Each of these is the prefix of one kind of ref.
const (
	All      = "refs/"
	Branches = All + "heads/"
	Remotes  = All + "remotes/"
	Tags     = All + "tags/"
	// Worktree holds the refs of which each worktree has its own.
	Worktree = All + "worktree/"
	// Orch holds all of orch's refs that are not branches.
	Orch = All + "orch/"
	// Rescued holds work that was found where none was expected.
	Rescued = Orch + "rescued/"
	// Pulls holds the branches of pull requests, as orch last fetched them.
	Pulls = Orch + "pulls/"
	// Transit holds what a remote machine has fetched for its jobs.
	Transit = Orch + "transit/"
)

// Branch is the ref of a local branch.
func Branch(name string) string { return plumbing.NewBranchReferenceName(name).String() }

// Remote is the ref that tracks a remote's branch.
func Remote(remote, name string) string {
	return plumbing.NewRemoteReferenceName(remote, name).String()
}

// IsBranch reports whether ref is a local branch.
func IsBranch(ref string) bool { return plumbing.ReferenceName(ref).IsBranch() }

// Valid reports whether git accepts ref as a ref's name.
func Valid(ref string) bool { return plumbing.ReferenceName(ref).Validate() == nil }

// Short is the name of a local branch. Any other ref or name stays as it is.
func Short(ref string) string { return strings.TrimPrefix(ref, Branches) }

// Run is the prefix of the refs that keep a run's work.
func Run(run string) string { return Orch + run + "/" }

// Attempt keeps all that one attempt of a worker wrote or committed, after its work
// had gone back to its agent the given number of times.
func Attempt(run, worker string, attempt, returns int) string {
	name := fmt.Sprintf("%s%s/%d", Run(run), worker, attempt)
	if returns > 0 {
		name += fmt.Sprintf(".%d", returns)
	}
	return name
}

// Attached keeps the files that a person had the nth time that they attached to a worker.
func Attached(run, worker string, n int) string {
	return fmt.Sprintf("%s%s/attached-%d", Run(run), worker, n)
}

// Fix keeps a commit that a person made on a worker's branch.
func Fix(run, worker, commit string) string {
	return fmt.Sprintf("%s%s/fix-%.12s", Run(run), worker, commit)
}

// Integration keeps a commit that is no worker's own. No worker may be called "integration".
func Integration(run, name string) string { return Run(run) + "integration/" + name }
