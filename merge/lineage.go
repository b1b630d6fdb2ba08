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

// farFork reports whether commit's only parent is provably its merge base with
// onto, and lies a long way back.
func (l *lineage) farFork(onto string, commit git.Commit) bool {
	if len(commit.Parents) != 1 {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// Every line of onto's history must end at the parent, and none hold commit.
	seen := map[string]bool{commit.Parents[0]: true}
	for todo := []string{onto}; len(todo) > 0; todo = todo[1:] {
		if id := todo[0]; !seen[id] {
			if id == commit.ID || len(l.parents[id]) == 0 {
				return false
			}
			seen[id], todo = true, append(todo, l.parents[id]...)
		}
	}
	return len(seen) > longHistory
}
