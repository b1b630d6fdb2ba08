package scope

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Overlap returns a path that both lists of allowed patterns match, if there is
// one. Patterns that are not valid match nothing.
func Overlap(allowedA, allowedB []string) (example string, ok bool) {
	patternsB := CompileValid(allowedB)
	for _, a := range CompileValid(allowedA) {
		for _, b := range patternsB {
			if example, ok := a.Overlap(b); ok {
				return example, true
			}
		}
	}
	return "", false
}

// CompileValid compiles the patterns that are valid, and leaves out the others.
func CompileValid(texts []string) (patterns []*Pattern) {
	for _, text := range texts {
		if p, err := Compile(text); err == nil {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// Overlap returns a path that both patterns allow, if there is one.
func (p *Pattern) Overlap(other *Pattern) (example string, ok bool) {
	for _, a := range p.narrow {
		for _, b := range other.narrow {
			if names, ok := intersect(a, b, name.repeats, anyName(), commonName); ok {
				return strings.Join(names, "/"), true
			}
		}
	}
	return "", false
}

// Prefixes returns what every allowed path starts with: for each alternative,
// its names up to the first wildcard. Two patterns can overlap only if a prefix
// of one is, or is a directory above, a prefix of the other; "" is the root.
func (p *Pattern) Prefixes() []string {
	var prefixes []string
	for _, g := range p.narrow {
		var names []string
		for i := 0; i < len(g) && g[i].literal; i++ {
			text, _ := commonName(g[i], g[i])
			names = append(names, text)
		}
		prefixes = append(prefixes, strings.Join(names, "/"))
	}
	return prefixes
}

func commonName(a, b name) (string, bool) {
	for _, tokensA := range a.readings() {
		for _, tokensB := range b.readings() {
			if chars, ok := intersect(tokensA, tokensB, token.repeats, token{class: true, negated: true}, commonCharacter); ok {
				return string(chars), true
			}
		}
	}
	return "", false
}

func (n name) readings() [][]token {
	if n.literal || n.text == nil {
		return [][]token{n.tokens}
	}
	return [][]token{n.tokens, n.text}
}

func commonCharacter(a, b token) (rune, bool) {
	// Two sets of ranges that meet do so at, or next to, the end of a range.
	candidates := []rune{a.char, b.char, 'x'}
	for _, s := range slices.Concat(a.ranges, b.ranges) {
		candidates = append(candidates, s.first, s.last, s.first-1, s.last+1)
	}
	for _, char := range candidates {
		if char > 0 && char != '/' && utf8.ValidRune(char) && a.holds(char) && b.holds(char) {
			return char, true
		}
	}
	return 0, false
}

// intersect finds a sequence, not empty, that both a and b match. An element
// that repeats stands for any number of anything.
func intersect[P, S any](a, b []P, repeats func(P) bool, anything P, common func(P, P) (S, bool)) ([]S, bool) {
	type state struct {
		a, b    int
		started bool
	}
	step := func(pattern []P, i int) (P, int) {
		if repeats(pattern[i]) {
			return anything, i
		}
		return pattern[i], i + 1
	}
	var found []S
	seen := map[state]bool{}
	var search func(state) bool
	search = func(at state) bool {
		if seen[at] {
			return false
		}
		seen[at] = true
		moreA, moreB := at.a < len(a), at.b < len(b)
		switch {
		case moreA && repeats(a[at.a]) && search(state{at.a + 1, at.b, at.started}),
			moreB && repeats(b[at.b]) && search(state{at.a, at.b + 1, at.started}):
			return true
		case !moreA || !moreB:
			return !moreA && !moreB && at.started
		}
		elementA, nextA := step(a, at.a)
		elementB, nextB := step(b, at.b)
		element, ok := common(elementA, elementB)
		if ok = ok && search(state{nextA, nextB, true}); ok {
			found = append(found, element)
		}
		return ok
	}
	ok := search(state{})
	slices.Reverse(found)
	return found, ok
}

// Covers reports whether p, if it is forbidden, takes away all that the allowed
// pattern gives. In doubt it says no.
func (p *Pattern) Covers(allowed *Pattern) bool {
	for _, inner := range allowed.narrow {
		if !slices.ContainsFunc(p.wide, func(outer glob) bool { return matchSequence(outer, inner, name.repeats, name.covers) }) {
			return false
		}
	}
	return true
}

func (n name) covers(inner name) bool {
	for _, reading := range inner.readings() {
		covered := slices.ContainsFunc(n.readings(), func(outer []token) bool {
			return matchSequence(outer, reading, token.repeats, token.covers)
		})
		if !covered {
			return false
		}
	}
	return !inner.anyDepth
}

func (t token) covers(inner token) bool {
	switch {
	case inner.star:
		return false
	case !inner.class:
		return t.match(inner.char, ignoreCase)
	}
	return t.class && (t.negated && len(t.ranges) == 0 || t.negated == inner.negated && slices.Equal(t.ranges, inner.ranges))
}
