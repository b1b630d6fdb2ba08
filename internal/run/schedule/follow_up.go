package schedule

import "slices"

// BuildsOn reports whether t depends on other, directly or not.
func (s *State) BuildsOn(t, other *Task) bool {
	built := map[string]bool{other.ID: true}
	for _, later := range s.order {
		if slices.ContainsFunc(later.Spec.DependsOn, func(id string) bool { return built[id] }) {
			built[later.ID] = true
		}
	}
	return t != other && built[t.ID]
}
