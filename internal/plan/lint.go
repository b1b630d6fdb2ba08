package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// linter looks for what is valid, but cannot be what was meant.
type linter struct {
	*loader
	plan    *Plan
	budget  *scope.Budget
	tracked []trackedPath // sorted by folded
}

type trackedPath struct{ path, folded string }

// run returns the warnings of the load, and its own.
func (l *linter) run() ([]Problem, error) {
	if l.opts.Tracked != nil && l.tracked == nil {
		paths, err := l.opts.Tracked()
		if err != nil {
			return nil, fmt.Errorf("list the tracked files: %w", err)
		}
		for _, path := range paths {
			l.tracked = append(l.tracked, trackedPath{path, scope.Fold(path)})
		}
		slices.SortFunc(l.tracked, func(a, b trackedPath) int { return strings.Compare(a.folded, b.folded) })
	}
	l.budget = scope.NewBudget(maxSteps)
	if l.plan.OnOverlap == OverlapWarn {
		l.settleOverlaps(l.plan)
	}
	for i := range l.plan.Workers {
		l.lintScope(&l.plan.Workers[i], l.drafts[i])
		l.lintContext(&l.plan.Workers[i], l.drafts[i])
	}
	l.lintOutputs()
	l.lintReviews()
	return l.warnings.found.Problems, nil
}

func (l *linter) lintScope(w *Worker, d *draft) {
	if !w.Archetype.Writes() {
		if len(w.AllowedArtifacts) > 0 {
			l.warn(l.at(&d.AllowedArtifacts), "%s is read-only (%s), so allowed_artifacts lets it write nothing", d.label(), w.Archetype)
		}
		return
	}
	for i, allowed := range l.patterns.get(w.AllowedArtifacts) {
		at, written := l.at(&d.AllowedArtifacts[i]), w.AllowedArtifacts[i]
		if covering := l.covering(w, allowed); covering != "" {
			l.warn(at, "%s can write nothing of %s: %s is forbidden to it", d.label(), quote(written), quote(covering))
		} else if path := l.otherCase(allowed); path != "" {
			l.warn(at, "%s matches %s only in another letter case, and allowed paths must match exactly", quote(written), text.Path(path))
		} else if d.Foreach == nil && strings.Contains(written, itemMark) {
			l.warn(at, "%s has no foreach, so nothing replaces {item} in %s", d.label(), quote(written))
		} else if strings.Contains(written, ", ") {
			l.warn(at, "%s is one pattern: for several, write a list, as in [a/, b/]", quote(written))
		}
	}
}

func (l *linter) covering(w *Worker, allowed *scope.Pattern) string {
	for i := 0; i < len(w.ForbiddenArtifacts) && !l.budget.Spent(); i++ {
		if forbidden := l.patterns.get(w.ForbiddenArtifacts[i : i+1]); forbidden != nil && l.budget.Covers(forbidden[0], allowed) {
			return w.ForbiddenArtifacts[i]
		}
	}
	return ""
}

var lineRange = text.Pattern(`:\d+(?:-\d*)?$`)

func (l *linter) lintContext(w *Worker, d *draft) {
	for i, entry := range w.Context {
		name := lineRange().ReplaceAllString(entry, "")
		if info, err := os.Lstat(filepath.Join(l.opts.Root, name)); err == nil && info.Size() > MaxContextFile {
			l.warn(l.at(&d.Context[i]), "%s is larger than 8 MiB, the limit for a `context` file, so the brief will only name it", quote(name))
		}
	}
}

// otherCase returns a path that the pattern would match but for letter case, if
// it matches none as it is.
func (l *linter) otherCase(pattern *scope.Pattern) (example string) {
	for _, prefix := range pattern.Prefixes() {
		for _, t := range l.startingWith(prefix) {
			if pattern.Match(t.path) {
				return ""
			}
			if example == "" && pattern.MatchFold(t.path) {
				example = t.path
			}
		}
	}
	return example
}

func (l *linter) startingWith(prefix string) []trackedPath {
	prefix = scope.Fold(prefix)
	rest := l.tracked[sort.Search(len(l.tracked), func(i int) bool { return l.tracked[i].folded >= prefix }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].folded, prefix) })]
}

func (l *linter) lintOutputs() {
	var writable []string
	for _, w := range l.plan.Workers {
		if w.Archetype == archetypes.Synthesizer {
			writable = append(writable, w.AllowedArtifacts...)
		}
	}
	for i, output := range scope.CompileValid(l.plan.RequiredOutputs) {
		name := l.plan.RequiredOutputs[i]
		_, written := scope.Overlap([]string{name}, writable)
		if !written && !slices.ContainsFunc(l.tracked, func(t trackedPath) bool { return output.Match(t.path) }) {
			l.warn(l.at(&l.doc.RequiredOutputs[i]), "required output %s does not exist and no synthesizer may write it, so nothing could land", quote(name))
		}
	}
}

func (l *linter) lintReviews() {
	// A config file speaks for many plans, and only some of them have agents.
	if at := l.at(&l.doc.Review); !l.isSet(&l.doc.Review) || at.File != l.at().File {
		return
	}
	for _, role := range l.plan.Review {
		if !slices.ContainsFunc(l.plan.Workers, func(w Worker) bool { return slices.Contains(w.Review, role) }) {
			l.warn(l.at(&l.doc.Review), "no worker gets the review %s: one that no agent runs needs review_required: true", quote(role))
		}
	}
}
