package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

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
			past.items[scope.Fold(p.Workers[i].ID)] = item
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
