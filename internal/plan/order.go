package plan

import (
	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/text"
)

// MergeOrder returns the ids of all workers by phase, then in plan order, with
// each worker's dependencies before it.
func (p *Plan) MergeOrder() []string {
	return text.Each(p.order(), func(i int) string { return p.Workers[i].ID })
}

// order is MergeOrder as indices into Workers.
func (p *Plan) order() []int {
	dependencies := p.dependencies()
	order, placed := make([]int, 0, len(p.Workers)), make([]bool, len(p.Workers))
	var place func(i int)
	place = func(i int) {
		if placed[i] {
			return
		}
		placed[i] = true
		for _, j := range dependencies[i] {
			place(j)
		}
		order = append(order, i)
	}
	for _, archetype := range archetypes.All() {
		for i := range p.Workers {
			if p.Workers[i].Archetype == archetype {
				place(i)
			}
		}
	}
	return order
}

// dependencies is each worker's DependsOn as indices into Workers.
func (p *Plan) dependencies() [][]int {
	index := make(map[string]int, len(p.Workers))
	for i := range p.Workers {
		index[p.Workers[i].ID] = i
	}
	dependencies := make([][]int, len(p.Workers))
	for i := range p.Workers {
		for _, id := range p.Workers[i].DependsOn {
			if j, ok := index[id]; ok {
				dependencies[i] = append(dependencies[i], j)
			}
		}
	}
	return dependencies
}

// waves groups the workers of a phase: each wave depends only on those before it.
func (p *Plan) waves(phase archetypes.Phase) [][]*Worker {
	var waves [][]*Worker
	dependencies := p.dependencies()
	after := make([]int, len(p.Workers)) // one more than the worker's wave; 0 in other phases
	for _, i := range p.order() {
		if p.Workers[i].Archetype.Phase() != phase {
			continue
		}
		wave := 0
		for _, j := range dependencies[i] {
			wave = max(wave, after[j])
		}
		if wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave], after[i] = append(waves[wave], &p.Workers[i]), wave+1
	}
	return waves
}
