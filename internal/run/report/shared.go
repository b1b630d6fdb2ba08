package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/orch/orch/internal/run/store"
)

// SharedPath is a path that several workers wrote, or that did not merge.
type SharedPath struct {
	Path string `json:"path"`
	// Workers are in merge order.
	Workers   []string `json:"workers"`
	Conflicts []Clash  `json:"conflicts,omitempty"`
}

// Clash is a worker's merge having conflicted, whether or not that was settled later.
type Clash struct {
	Worker string `json:"worker"`
	// With is another worker, or the target branch.
	With string `json:"with"`
	Kind string `json:"kind,omitempty"`
}

// SharedPaths returns the run's conflict matrix, conflicts first.
func SharedPaths(run *store.Run) []SharedPath {
	byPath := map[string]*SharedPath{}
	entry := func(path, worker string) *SharedPath {
		if byPath[path] == nil {
			byPath[path] = &SharedPath{Path: path}
		}
		shared := byPath[path]
		if !slices.Contains(shared.Workers, worker) {
			shared.Workers = append(shared.Workers, worker)
		}
		return shared
	}
	for _, id := range run.Plan.MergeOrder() {
		w := run.Task(id)
		for _, f := range w.Result().Files {
			entry(f.Path, id)
		}
		for _, c := range w.Conflicts {
			if run.Task(c.With) != nil {
				entry(c.Path, c.With)
			}
			entry(c.Path, id).clash(Clash{Worker: id, With: c.With, Kind: c.Kind})
		}
	}
	// A conflict that was settled is known only from its merge.
	for _, m := range run.Merges {
		for _, c := range m.Conflicts {
			shared, with := entry(c.Path, m.Worker), run.Plan.Target
			if i := slices.Index(shared.Workers, m.Worker); i > 0 {
				with = shared.Workers[i-1]
			}
			shared.clash(Clash{Worker: m.Worker, With: with, Kind: c.Kind})
		}
	}

	var clashing, calm []SharedPath
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if shared := *byPath[path]; len(shared.Conflicts) > 0 {
			clashing = append(clashing, shared)
		} else if len(shared.Workers) > 1 {
			calm = append(calm, shared)
		}
	}
	return append(clashing, calm...)
}

func (s *SharedPath) clash(c Clash) {
	c.Kind = cmp.Or(c.Kind, "content")
	if !slices.ContainsFunc(s.Conflicts, func(known Clash) bool { return known.Worker == c.Worker }) {
		s.Conflicts = append(s.Conflicts, c)
	}
}

// between reports whether a and b both wrote the path, and whether they conflicted in it.
func (s SharedPath) between(a, b string) (both, conflicted bool) {
	both = slices.Contains(s.Workers, a) && slices.Contains(s.Workers, b)
	return both, slices.ContainsFunc(s.Conflicts, func(c Clash) bool {
		return c.Worker == a && c.With == b || c.Worker == b && c.With == a
	})
}
