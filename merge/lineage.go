package merge

import (
	"sync"

	"github.com/orch/orch/internal/git"
)

// longHistory is the number of commits that git reads, in search of a merge
// base, in the time that it takes to spare it the search.
const longHistory = 100

// lineage remembers the parents of the commits that a Repo has merged and made.
// Without it, each merge in a long row has git read all those before it.
type lineage struct {
	mu      sync.Mutex
	parents map[string][]string
}

func (l *lineage) note(id string, parents ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.parents == nil {
		l.parents = map[string][]string{}
	}
	l.parents[id] = parents
}

// sinceFork counts the commits of onto from commit's only parent on, if that is
// provably their merge base. Otherwise it returns 0.
func (l *lineage) sinceFork(onto string, commit git.Commit) int {
	if len(commit.Parents) != 1 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// Every line of onto's history must end at the parent, and none hold commit.
	seen := map[string]bool{commit.Parents[0]: true}
	for todo := []string{onto}; len(todo) > 0; todo = todo[1:] {
		if id := todo[0]; !seen[id] {
			if id == commit.ID || len(l.parents[id]) == 0 {
				return 0
			}
			seen[id], todo = true, append(todo, l.parents[id]...)
		}
	}
	return len(seen)
}
