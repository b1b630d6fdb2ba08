package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// itemMark stands for a foreach worker's item in its brief and its paths.
const itemMark = "{item}"

// expand makes p's workers from the drafts: one each, or one for each item and candidate.
func (l *loader) expand(p *Plan) error {
	taken := map[string]bool{}
	for i := range l.doc.Workers {
		taken[scope.Fold(l.doc.Workers[i].ID)] = true
	}
	members := map[string][]string{}
	for i := range l.doc.Workers {
		d := &l.doc.Workers[i]
		workers, err := l.instances(d, taken, maxWorkers-len(p.Workers)-(len(l.doc.Workers)-i-1))
		if err != nil {
			return err
		}
		for _, instance := range workers {
			for _, w := range l.candidates(d, instance, taken) {
				w.Archetype = d.archetype()
				name := cmp.Or(d.CandidateOf, d.ID)
				members[name] = append(members[name], w.ID)
				p.Workers, l.drafts = append(p.Workers, w), append(l.drafts, d)
			}
		}
		if len(p.Workers) > maxWorkers {
			l.add(l.at(&d.Candidates, d), "with its candidates the plan has more than %s workers: split it", text.Number(maxWorkers))
			return nil
		}
	}
	for _, d := range l.drafts {
		if d.CandidateOf != "" { // whichever is picked stands for all
			members[d.ID] = members[d.CandidateOf]
		}
	}
	for i := range p.Workers {
		lists := text.Each(p.Workers[i].DependsOn, func(id string) []string { return members[id] })
		p.Workers[i].DependsOn = nil
		if len(lists) > 0 && l.grow(l.drafts[i], lists...) {
			p.Workers[i].DependsOn = union(lists...)
		}
	}
	return nil
}

// instances returns the workers that d stands for, of which there is room for so many.
func (l *loader) instances(d *draft, taken map[string]bool, room int) ([]Worker, error) {
	if d.Foreach == nil {
		return []Worker{d.Worker}, nil
	}
	items, err := l.items(d, taken)
	if err != nil {
		return nil, err
	}
	if len(items) > room {
		l.add(l.at(&d.Foreach), "foreach: with these %s the plan has more than %s workers: match directories, not files",
			text.Count(len(items), "item"), text.Number(maxWorkers))
		return nil, nil
	}
	for _, command := range append([]string{d.Run}, d.Verification...) {
		if strings.Contains(strings.ReplaceAll(command, "$"+itemMark, ""), itemMark) {
			l.warn(l.at(d), `%s: {item} is not replaced in commands: write "$ORCH_ITEM"`, d.label())
			break
		}
	}
	var workers []Worker
	for _, item := range items {
		w, ok := l.instance(d, item)
		if !ok {
			break
		}
		w.ID = l.past().instanceID(d.ID, item, taken)
		taken[scope.Fold(w.ID)] = true
		workers = append(workers, w)
	}
	return workers, nil
}

func (l *loader) items(d *draft, taken map[string]bool) ([]string, error) {
	at := l.at(&d.Foreach)
	switch blank := slices.IndexFunc(d.Foreach, isBlank); {
	case blank >= 0 && l.broken[&d.Foreach[blank]]:
		return nil, nil
	case blank >= 0 || len(d.Foreach) == 0:
		l.add(at, "foreach: is empty: give a pattern such as pkg/*, or a list of items")
		return nil, nil
	case l.listed[&d.Foreach]:
		return union(d.Foreach), nil
	case l.opts.Tracked == nil:
		l.add(at, "foreach: a pattern needs a repository to match in: run orch in one, or list the items")
		return nil, nil
	}
	if err := scope.Check(d.Foreach[0], l.opts.Root); err != nil {
		l.add(at, "foreach: %v", err)
		return nil, nil
	}
	tracked, err := l.opts.Tracked()
	if err != nil {
		return nil, fmt.Errorf("list the tracked files: %w", err)
	}
	items := matchPaths(d.Foreach[0], tracked)
	if len(items) == 0 { // its own workers may have renamed them all
		items = l.past().landedItems(d.ID, d.Foreach[0], taken)
	}
	if len(items) == 0 {
		l.add(at, "foreach: %s matches no tracked path; for items that are not paths, write a list", quote(d.Foreach[0]))
	}
	return items, nil
}

// matchPaths returns the files, and the directories above them, that the pattern
// names. With a trailing slash it names directories only.
func matchPaths(pattern string, files []string) []string {
	pattern = strings.ReplaceAll(pattern, `\`, "/")
	directoriesOnly := strings.HasSuffix(pattern, "/")
	pattern = strings.TrimPrefix(path.Clean("/"+pattern), "/")
	var matches []string
	seen := map[string]bool{".": true, "/": true}
	for _, file := range files {
		if directoriesOnly {
			file = path.Dir(file)
		}
		for ; !seen[file]; file = path.Dir(file) {
			seen[file] = true
			if file == pattern || doublestar.MatchUnvalidated(pattern, file) {
				matches = append(matches, file)
			}
		}
	}
	slices.Sort(matches)
	return matches
}

// instance returns d with item filled in, and whether the plan has room for it.
func (l *loader) instance(d *draft, item string) (w Worker, ok bool) {
	ok = true
	fill := func(template, value string) string {
		// Count before replacing: the result may be too large to hold.
		ok = ok && l.growBy(d, valueOverhead+len(template)+strings.Count(template, itemMark)*len(value))
		if !ok {
			return ""
		}
		return strings.ReplaceAll(template, itemMark, value)
	}
	w = d.Worker
	for _, field := range []*string{&w.Goal, &w.Branch, &w.Reads, &w.CommitPrefix, &w.WorkerRoot} {
		if *field != "" {
			*field = fill(*field, item)
		}
	}
	// A listed item may be meant as a pattern; the name of a file never is.
	pattern := item
	if !l.listed[&d.Foreach] {
		pattern = Literal(item)
	}
	for _, list := range []struct {
		values *[]string
		item   string
		key    key
	}{
		{&w.DoneWhen, item, key{}}, {&w.AcceptanceCriteria, item, key{}}, {&w.StopConditions, item, key{}},
		{&w.Context, item, key{name: "context", rule: "context"}},
		{&w.AllowedArtifacts, pattern, key{name: "allowed_artifacts", rule: "pattern"}},
		{&w.ForbiddenArtifacts, pattern, key{name: "forbidden_artifacts", rule: "pattern"}},
	} {
		templates := *list.values
		*list.values = slices.Clone(templates)
		for i, template := range templates {
			value := fill(template, list.item)
			(*list.values)[i] = value
			if !ok || value == template || l.broken[&templates[i]] {
				continue
			}
			if _, err := l.applyRule(list.key, value, Position{}); err != nil {
				l.add(l.at(&templates[i]), "%s: %v", list.key.name, err)
			}
		}
	}
	if err := checkBranch(w.Branch); err != nil && w.Branch != d.Branch {
		l.add(l.at(&d.Branch), "branch: %v", err)
	}
	w.Env = map[string]string{}
	maps.Copy(w.Env, d.Env)
	w.Env[ItemVariable] = item
	return w, ok && l.grow(d, []string{w.Run, item}, w.Verification, w.Review, w.RequiredSkills, w.RequiredMCP,
		slices.Collect(maps.Keys(d.Env)), slices.Collect(maps.Values(d.Env)))
}

// Literal returns the pattern that matches the path and no other name.
func Literal(path string) string {
	prefix := ""
	if strings.HasPrefix(path, "!") || strings.HasPrefix(path, "~") || len(path) > 1 && path[1] == ':' {
		prefix = "./"
	}
	return prefix + literalEscapes.Replace(path)
}

// A backslash is a separator in patterns, so it cannot be spelt.
var literalEscapes = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]", `\`, "?")

// Past is what the run that a plan continues knows of its foreach workers.
// The zero value is that of a new run.
type Past struct {
	// Landed reports whether a worker's work has landed.
	Landed func(id string) bool
	// Tracked lists the paths that were tracked before the run's landings.
	Tracked func() []string

	items map[string]string // hashed, by folded id
}

// Add takes note of a redacted plan that the run has had.
func (past *Past) Add(p *Plan) {
	if past.items == nil {
		past.items = map[string]string{}
	}
	for i := range p.Workers {
		if item, ok := p.Workers[i].Env[ItemVariable]; ok {
			past.items[scope.Fold(cmp.Or(p.Workers[i].CandidateOf, p.Workers[i].ID))] = item
		}
	}
}

// plainItem fits an item that its slug spells out, but for the separators.
var plainItem = text.Pattern(`^[\pL\pN\pM_]+([-./][\pL\pN\pM_]+)*$`)

// instanceID names an item's worker. Work is known by its worker's id, so an item
// keeps the one that the run gave it, and never gets one that another has had.
func (past *Past) instanceID(parent, item string, taken map[string]bool) string {
	slug, own := Slug(item), hashValue(ItemVariable, item)
	stem := parent + "-" + slug
	suffixed := func(salt int) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", salt, item))
		return fmt.Sprintf("%s-%x", strings.ToValidUTF8(stem[:min(len(stem), maxIDLength-9)], ""), sum[:4])
	}
	fits := func(id, holder string) bool { return !taken[scope.Fold(id)] && past.items[scope.Fold(id)] == holder }
	switch {
	case fits(stem, own):
		return stem
	case fits(suffixed(0), own):
		return suffixed(0)
	case fits(stem, "") && len(stem) <= maxIDLength && len(slug) == len(item) && plainItem().MatchString(item):
		return stem
	}
	for salt := 0; ; salt++ {
		if id := suffixed(salt); fits(id, own) || fits(id, "") {
			return id
		}
	}
}

// landedItems returns what a pattern matched before its workers' work landed.
func (past *Past) landedItems(parent, pattern string, taken map[string]bool) []string {
	if past.Tracked == nil {
		return nil
	}
	return slices.DeleteFunc(matchPaths(pattern, past.Tracked()), func(item string) bool {
		return !past.Landed(past.instanceID(parent, item, taken))
	})
}
