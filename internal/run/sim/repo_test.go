package sim

import (
	"hash/maphash"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
)

// files is a tree: content by path. One that has been committed never changes.
type files map[string]string

func (f files) with(path, content string) files {
	changed := maps.Clone(f)
	changed[path] = content
	return changed
}

// changedFrom lists the paths in which f differs from old.
func (f files) changedFrom(old files) []string {
	var paths []string
	for path, content := range f {
		if old[path] != content {
			paths = append(paths, path)
		}
	}
	for path := range old {
		if f[path] == "" {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

type commit struct {
	schedule.Snapshot
	files   files
	parents []*commit
	// index is its place in repo.commits, and history has the bit of each commit that it holds.
	index   int
	history big.Int
	pruned  bool
}

// holds reports whether c descends from other. Either may be nil.
func (c *commit) holds(other *commit) bool {
	return c != nil && other != nil && c.history.Bit(other.index) == 1
}

// repo stands in for git. It merges whole files.
type repo struct {
	commits []*commit
	byID    map[string]*commit
	trees   map[uint64]string
	refs    map[string]*commit
}

func newRepo() *repo {
	return &repo{byID: map[string]*commit{}, trees: map[uint64]string{}, refs: map[string]*commit{}}
}

var treeSeed = maphash.MakeSeed()

func (r *repo) commit(tree files, parents ...*commit) *commit {
	var sum uint64
	for path, content := range tree {
		sum += maphash.Comparable(treeSeed, [2]string{path, content})
	}
	if r.trees[sum] == "" {
		r.trees[sum] = "t" + strconv.Itoa(len(r.trees))
	}
	c := &commit{files: tree, parents: parents, index: len(r.commits)}
	c.Commit, c.Tree = "c"+strconv.Itoa(c.index), r.trees[sum]
	c.history.SetBit(&c.history, c.index, 1)
	for _, parent := range parents {
		c.history.Or(&c.history, &parent.history)
	}
	r.commits, r.byID[c.Commit] = append(r.commits, c), c
	return c
}

// id returns the commit that a ref points at, or "".
func (r *repo) id(ref string) string {
	if c := r.refs[ref]; c != nil {
		return c.Commit
	}
	return ""
}

func (r *repo) mergeBase(a, b *commit) *commit {
	return r.commits[new(big.Int).And(&a.history, &b.history).BitLen()-1]
}

// between lists the commits that tip holds and base does not.
func (r *repo) between(base, tip *commit) []string {
	var ids []string
	for _, c := range r.commits[:tip.index+1] {
		if tip.holds(c) && !base.holds(c) {
			ids = append(ids, c.Commit)
		}
	}
	return ids
}

const conflictMarker = "<<<<<<<"

func mergeFiles(base, ours, theirs files) (merged files, conflicts []string) {
	merged = maps.Clone(ours)
	for _, path := range theirs.changedFrom(base) {
		switch {
		case ours[path] != base[path] && ours[path] != theirs[path]:
			merged[path], conflicts = conflictMarker+ours[path]+"="+theirs[path], append(conflicts, path)
		case theirs[path] == "":
			delete(merged, path)
		default:
			merged[path] = theirs[path]
		}
	}
	return merged, conflicts
}

func (r *repo) reachable(c *commit) bool {
	for _, tip := range r.refs {
		if tip.holds(c) {
			return true
		}
	}
	return false
}

// collect is `git gc --prune=now`.
func (r *repo) collect() {
	for _, c := range r.commits {
		c.pruned = c.pruned || !r.reachable(c)
	}
}

func violations(paths, allowed []string) (found []job.Violation) {
	for _, path := range paths {
		if !slices.Contains(allowed, path) {
			found = append(found, job.Violation{Path: path, Rule: "outside_allowed"})
		}
	}
	return found
}
