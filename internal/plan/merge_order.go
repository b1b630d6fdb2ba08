package plan

import "github.com/orch/orch/archetypes"

// MergeOrder returns the ids of all workers: by phase, then in plan order, with
// each worker's dependencies before it.
func (p *Plan) MergeOrder() []string {
	unplaced := make(map[string]*Worker, len(p.Workers))
	for i := range p.Workers {
		unplaced[p.Workers[i].ID] = &p.Workers[i]
	}
	order := make([]string, 0, len(p.Workers))
	var place func(id string)
	place = func(id string) {
		w := unplaced[id]
		if w == nil {
			return
		}
		delete(unplaced, id)
		for _, dependency := range w.DependsOn {
			place(dependency)
		}
		order = append(order, id)
	}
	for _, archetype := range archetypes.All() {
		for i := range p.Workers {
			if p.Workers[i].Archetype == archetype {
				place(p.Workers[i].ID)
			}
		}
	}
	return order
}
