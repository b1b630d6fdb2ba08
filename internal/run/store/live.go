package store

import (
	"slices"

	"github.com/orch/orch/internal/proc"
)

// Current returns the ids of the runs that a person may be following: those that
// a process holds, and then the one most recently active.
func (s Store) Current() ([]string, error) {
	ids, err := s.IDs()
	if err != nil {
		return nil, err
	}
	var current []string
	for _, id := range ids {
		live, err := proc.Locked(s.New(id).lockPath())
		if err != nil {
			return nil, err
		}
		if live {
			current = append(current, id)
		}
	}
	if len(ids) > 0 && !slices.Contains(current, ids[0]) {
		current = append(current, ids[0])
	}
	return current, nil
}
