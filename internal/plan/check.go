package plan

import (
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/scope"
)

// checkSettings finds the faults that take more than one key to see.
func (l *loader) checkSettings() {
	for i := range l.doc.Guard.Branches {
		if rule := &l.doc.Guard.Branches[i]; !l.isSet(&rule.Match) && !l.broken[rule] {
			l.add(l.at(rule), `an entry of guard.branches needs a match, such as "feature/**"`)
		}
	}
	for i := range l.doc.Merge.Regenerate {
		if rule := &l.doc.Merge.Regenerate[i]; (len(rule.Paths) == 0 || isBlank(rule.Run)) && !l.broken[rule] {
			l.add(l.at(rule), "an entry of merge.regenerate needs both paths and run")
		}
	}
	if remote := &l.doc.Remote; *remote != (Remote{}) && remote.Git == "" && !l.broken[remote] {
		l.add(l.at(remote), "remote needs git: the name or URL of a git remote that every machine can reach")
	}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func (l *loader) checkDrafts() {
	if len(l.doc.Workers) == 0 && !l.broken[&l.doc] {
		l.add(l.at(&l.doc.Workers), "the plan has no workers: list at least one under `workers`, as `orch init` shows")
	}
	first := map[string]*draft{}
	for i := range l.doc.Workers {
		d := &l.doc.Workers[i]
		if other := first[scope.Fold(d.ID)]; other != nil && d.ID != "" {
			l.add(l.at(&d.ID), "id %s is taken by %s on line %d: ids must differ in more than letter case", quote(d.ID), quote(other.ID), l.at(&other.ID).Line)
		} else {
			first[scope.Fold(d.ID)] = d
		}
		l.checkDoer(d)
		// With a key mistyped, what is missing is most likely that key.
		if !l.broken[d] {
			l.checkComplete(d)
		}
	}
	l.checkGroups(first)
	l.checkDependencies()
}

func (d *draft) label() string {
	if d.ID == "" {
		return "this worker"
	}
	return "worker " + quote(d.ID)
}

func (l *loader) checkDoer(d *draft) {
	given := map[string]string{"run": d.Run, "agent": d.Agent, "branch": d.Branch}
	doers := slices.DeleteFunc([]string{"run", "agent", "branch"}, func(doer string) bool { return given[doer] == "" })
	if len(doers) > 1 {
		l.add(l.at(d), "%s has %s, which exclude each other: keep one", d.label(), strings.Join(doers, " and "))
	}
	if !l.broken[&d.Run] && d.Run != "" && isBlank(d.Run) {
		l.add(l.at(&d.Run), "run: is empty: fill it in, or remove it")
	}
	if d.Reads != "" && d.archetype() != archetypes.Explorer && !l.broken[&d.Archetype] {
		l.add(l.at(&d.Reads), "%s is a %s, and only an explorer can have `reads`: set `archetype: explorer`, or remove it", d.label(), d.archetype())
	}
	if d.SettingsFrom != "" && d.Reads == "" {
		l.add(l.at(&d.SettingsFrom), "%s has `settings_from`, which only goes with `reads`: add that, or remove it", d.label())
	}
	if kind := d.archetype(); !kind.Writes() && !l.broken[&d.Archetype] {
		if d.Branch != "" {
			l.add(l.at(&d.Branch), "%s is read-only (%s), so its work cannot be a branch: make it a builder", d.label(), kind)
		}
		if slices.ContainsFunc(d.Review, func(role string) bool { return role != noReview && role != HumanReview }) {
			l.add(l.at(&d.Review), "%s is read-only (%s), so it has no change to review: only `human` can rule on its report", d.label(), kind)
		}
	}
}

func (l *loader) checkComplete(d *draft) {
	if !l.isSet(&d.ID) {
		l.add(l.at(d), "this worker needs an id")
	}
	if isBlank(d.Goal) && d.Run == "" && d.Branch == "" && !l.broken[&d.Goal] && !l.broken[&d.Run] && !l.broken[&d.Branch] {
		l.add(l.at(d), "%s has nothing to do: give it a goal, a command to run, or an existing branch", d.label())
	}
	if d.archetype().Writes() && len(d.AllowedArtifacts) == 0 && !l.broken[&d.AllowedArtifacts] {
		l.add(l.at(&d.AllowedArtifacts, d), `%s needs allowed_artifacts: list the paths that it may write, or "**" for all`, d.label())
	}
}

func (l *loader) checkDependencies() {
	byID := map[string]*draft{}
	var ids []string
	for i := range l.doc.Workers {
		if d := &l.doc.Workers[i]; d.ID != "" && byID[d.ID] == nil {
			byID[d.ID], ids = d, append(ids, d.ID)
		}
		if d := &l.doc.Workers[i]; d.CandidateOf != "" && byID[d.CandidateOf] == nil {
			byID[d.CandidateOf], ids = d, append(ids, d.CandidateOf)
		}
	}
	for i := range l.doc.Workers {
		d := &l.doc.Workers[i]
		for j, id := range d.DependsOn {
			at, other := l.at(&d.DependsOn[j], d), byID[id]
			switch {
			case l.broken[&d.DependsOn[j]]:
			case other == nil:
				l.add(at, "%s depends on %s, which is no worker: %s", d.label(), quote(id), suggestion{id, ids})
			case d.archetype().Phase().Before(other.archetype().Phase()) && !l.broken[&d.Archetype]:
				l.add(at, "%s (%s) cannot depend on %s (%s), which runs in a later phase", d.label(), d.archetype(), quote(id), other.archetype())
			}
		}
	}
	l.checkCycles(byID)
}

func (l *loader) checkCycles(byID map[string]*draft) {
	const done = -1
	depth := map[*draft]int{} // from 1, for the workers on the path
	var path []string
	var visit func(d *draft)
	visit = func(d *draft) {
		path = append(path, d.ID)
		depth[d] = len(path)
		for i, id := range d.DependsOn {
			switch other := byID[id]; {
			case other == nil || depth[other] == done:
			case depth[other] == 0:
				visit(other)
			default:
				l.add(l.at(&d.DependsOn[i]), "dependency cycle: %s -> %s; remove one of these from depends_on", d.ID, chain(path[depth[other]-1:]))
			}
		}
		path, depth[d] = path[:len(path)-1], done
	}
	for i := range l.doc.Workers {
		if d := &l.doc.Workers[i]; depth[d] == 0 {
			visit(d)
		}
	}
}

// chain prints ids with arrows between them, and leaves out the middle of many.
type chain []string

func (c chain) String() string {
	if len(c) > 12 {
		c = slices.Concat(c[:6], chain{"..."}, c[len(c)-5:])
	}
	return strings.Join(c, " -> ")
}
