package schedule

import "slices"

// invalidate sends back each task that rests on stale work, and reports
// whether there was one. Dependents start before their dependencies are merged
// and validated; this is what makes that safe.
func (p *pass) invalidate() bool {
	for _, t := range p.order {
		if t.Landed() || t.givenUp() {
			continue
		}
		if t.Status == TaskSkipped && !slices.ContainsFunc(t.Spec.DependsOn, func(id string) bool { return p.tasks[id].unmet() }) {
			p.decide(t.outdate("its dependencies run again"))
			continue
		}
		for _, input := range t.inputs() {
			if detail := t.staleInput(input, p.tasks[input.Worker]); detail != "" {
				p.decide(t.outdate(detail))
				break
			}
		}
	}
	return p.decided()
}

// staleInput says why t can no longer rest on input, the work of source, or returns "".
func (t *Task) staleInput(input Input, source *Task) string {
	switch {
	case source == nil || source.output() != input.Commit:
		return "it started from work of " + input.Worker + " that no longer stands"
	case !source.Landed() && source.rank > t.rank:
		// Merging t would put source's commit in the history, but not its changes in the tree.
		return "it started from work of " + input.Worker + ", which now merges after it"
	}
	return ""
}

// invalidateReaders sends back the validators and synthesizers that saw
// another merged result than today's, and reports whether there was one.
func (p *pass) invalidateReaders(tasks []*Task, merged chain) bool {
	if len(merged) == 1 {
		return false
	}
	for _, t := range tasks {
		if t.Work == nil || t.outdated() || t.active != nil || t.Landed() || t.givenUp() {
			continue
		}
		outdated := t.Work.Tree != merged.head().Tree
		if t.Spec.Archetype.Writes() {
			// A synthesizer's work survives a moved target, but not a new builder.
			seen := t.Work.Inputs
			outdated = len(seen) < len(merged)-1 || !slices.Equal(seen[:len(merged)-1], merged.inputs())
		}
		if outdated {
			p.decide(t.outdate("the merged result has changed"))
		}
	}
	return p.decided()
}
