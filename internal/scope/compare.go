package scope

import (
	"math"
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
	return NewBudget(math.MaxInt).Overlap(p, other)
}

// Budget bounds the work of comparing patterns, which grows with the product
// of their sizes. Once it is spent, every comparison says no.
type Budget struct{ steps int }

// NewBudget returns a budget of so many steps, each of which compares two characters or names.
func NewBudget(steps int) *Budget { return &Budget{steps} }

// Spent reports whether a comparison may have been cut short.
func (b *Budget) Spent() bool { return b.steps <= 0 }

// step spends one, and reports whether there was one.
func (b *Budget) step() bool {
	b.steps--
	return !b.Spent()
}

// Overlap is [Pattern.Overlap] within the budget.
func (b *Budget) Overlap(p, other *Pattern) (example string, ok bool) {
	for _, ours := range p.narrow {
		for _, theirs := range other.narrow {
			if !b.step() {
				return "", false
			}
			if startApart(ours, theirs) {
				continue
			}
			if names, ok := intersect(b, ours, theirs, name.repeats, anyName(), b.commonName); ok {
				return strings.Join(names, "/"), true
			}
		}
	}
	return "", false
}

// startApart is the quick answer for most pairs: they differ before any wildcard.
func startApart(a, b glob) bool {
	for i := 0; i < min(len(a), len(b)) && a[i].literal && b[i].literal; i++ {
		if !slices.EqualFunc(a[i].text, b[i].text, func(x, y token) bool { return x.char == y.char }) {
			return true
		}
	}
	return false
}

// Prefixes returns what every allowed path starts with: for each alternative,
// its names up to the first wildcard. Two patterns can overlap only if a prefix
// of one is, or is a directory above, a prefix of the other; "" is the root.
func (p *Pattern) Prefixes() []string {
	var prefixes []string
	for _, g := range p.narrow {
		var names []string
		for i := 0; i < len(g) && g[i].literal; i++ {
			names = append(names, g[i].String())
		}
		prefixes = append(prefixes, strings.Join(names, "/"))
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

// String returns the name as it is written.
func (n name) String() string {
	chars := make([]rune, len(n.text))
	for i, t := range n.text {
		chars[i] = t.char
	}
	return string(chars)
}

func (b *Budget) commonName(ours, theirs name) (string, bool) {
	for _, tokensA := range ours.readings() {
		for _, tokensB := range theirs.readings() {
			if chars, ok := intersect(b, tokensA, tokensB, token.repeats, token{class: true, negated: true}, commonCharacter); ok {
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
func intersect[P, S any](budget *Budget, a, b []P, repeats func(P) bool, anything P, common func(P, P) (S, bool)) ([]S, bool) {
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
	seen := make([]uint64, (len(a)+1)*(len(b)+1)/32+1) // a bit for each state
	budget.steps -= len(seen) / 8
	var search func(state) bool
	search = func(at state) bool {
		bit := 2 * (at.a*(len(b)+1) + at.b)
		if at.started {
			bit++
		}
		if seen[bit/64]&(1<<(bit%64)) != 0 || !budget.step() {
			return false
		}
		seen[bit/64] |= 1 << (bit % 64)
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
func (p *Pattern) Covers(allowed *Pattern) bool { return NewBudget(math.MaxInt).Covers(p, allowed) }

// Covers is [Pattern.Covers] within the budget.
func (b *Budget) Covers(p, allowed *Pattern) bool {
	for _, inner := range allowed.narrow {
		if !slices.ContainsFunc(p.wide, func(outer glob) bool { return b.step() && matchSequence(outer, inner, name.repeats, b.coversName) }) {
			return false
		}
	}
	return true
}

func (b *Budget) coversName(n, inner name) bool {
	for _, reading := range inner.readings() {
		covered := slices.ContainsFunc(n.readings(), func(outer []token) bool {
			return matchSequence(outer, reading, token.repeats, func(t, other token) bool { return b.step() && t.covers(other) })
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
