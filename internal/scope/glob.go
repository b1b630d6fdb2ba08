package scope

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// glob matches a whole path, name by name.
type glob []name

// name matches one name of a path, or with anyDepth any number of them.
type name struct {
	anyDepth bool
	literal  bool
	text     []token // the name as written, which always matches
	tokens   []token
}

// token matches one character, or with star any number of them.
type token struct {
	char    rune // unless class is set
	star    bool
	class   bool   // "?" is the negated class of nothing
	negated bool   // of a class
	ranges  []span // of a class
}

type span struct{ first, last rune }

type letterCase bool

const (
	exactCase  letterCase = false
	ignoreCase letterCase = true
)

func anyName() name { return name{tokens: []token{{star: true}}} }

func literalName(text string) name {
	n := name{literal: true, text: make([]token, 0, len(text))}
	for text != "" {
		char, size := nextCharacter(text)
		n.text, text = append(n.text, token{char: char}), text[size:]
	}
	n.tokens = n.text
	return n
}

func parseName(text string) (name, error) {
	if len(text) > 1 && strings.Trim(text, "*") == "" {
		return name{anyDepth: true}, nil
	}
	if !strings.ContainsAny(text, "*?[") {
		return literalName(text), nil
	}
	n := name{text: literalName(text).text, tokens: make([]token, 0, len(text))}
	for text != "" {
		char, size := nextCharacter(text)
		t := token{char: char}
		switch char {
		case '*':
			t = token{star: true}
		case '?':
			t = token{class: true, negated: true}
		case '[':
			end := classEnd(text)
			if end < 0 {
				return name{}, errors.New(`has a "[" that is not closed: add the "]", or write "[[]" for the character itself`)
			}
			t, size = parseClass(text[1:end]), end+1
		}
		n.tokens, text = append(n.tokens, t), text[size:]
	}
	return n, nil
}

// classEnd is the index of the "]" that closes the class at the start of text,
// or -1.
func classEnd(text string) int {
	end := strings.IndexAny(text, "]/")
	if end < 0 || text[end] == '/' {
		return -1
	}
	return end
}

func parseClass(text string) token {
	t := token{class: true}
	chars := characters(text)
	if len(chars) > 1 && (chars[0] == '!' || chars[0] == '^') {
		t.negated, chars = true, chars[1:]
	}
	for len(chars) > 0 {
		if len(chars) >= 3 && chars[1] == '-' {
			t.ranges, chars = append(t.ranges, span{chars[0], chars[2]}), chars[3:]
		} else {
			t.ranges, chars = append(t.ranges, span{chars[0], chars[0]}), chars[1:]
		}
	}
	return t
}

func matchAny(globs []glob, path [][]rune, letters letterCase) bool {
	return slices.ContainsFunc(globs, func(g glob) bool {
		return matchSequence(g, path, name.repeats, func(n name, chars []rune) bool { return n.match(chars, letters) })
	})
}

// wild reports whether n has a wildcard. A class of one character, such as
// "[[]", is only a way to write that character.
func (n name) wild() bool {
	return slices.ContainsFunc(n.tokens, func(t token) bool {
		return t.star || t.class && (t.negated || len(t.ranges) != 1 || t.ranges[0].first != t.ranges[0].last)
	})
}

func (n name) repeats() bool  { return n.anyDepth }
func (t token) repeats() bool { return t.star }

func (n name) match(chars []rune, letters letterCase) bool {
	one := func(t token, char rune) bool { return t.match(char, letters) }
	return matchSequence(n.tokens, chars, token.repeats, one) || !n.literal && matchSequence(n.text, chars, token.repeats, one)
}

func (t token) match(char rune, letters letterCase) bool {
	if t.holds(char) {
		return true
	}
	if letters == ignoreCase {
		for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
			if t.holds(other) {
				return true
			}
		}
	}
	return false
}

func (t token) holds(char rune) bool {
	if !t.class {
		return t.char == char
	}
	return t.negated != slices.ContainsFunc(t.ranges, func(s span) bool { return s.first <= char && char <= s.last })
}

// matchSequence matches names against a path, or tokens against a name. It goes
// back only to the latest element that repeats, so no input makes it explode.
func matchSequence[P, S any](pattern []P, subject []S, repeats func(P) bool, match func(P, S) bool) bool {
	p, s, retryP, retryS := 0, 0, -1, 0
	for s < len(subject) {
		switch {
		case p < len(pattern) && repeats(pattern[p]):
			p++
			retryP, retryS = p, s
		case p < len(pattern) && match(pattern[p], subject[s]):
			p, s = p+1, s+1
		case retryP >= 0:
			retryS++
			p, s = retryP, retryS
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pattern[p:], func(rest P) bool { return !repeats(rest) })
}

func splitPath(path string) [][]rune {
	names := make([][]rune, 0, strings.Count(path, "/")+1)
	for part := range strings.SplitSeq(norm.NFC.String(path), "/") {
		names = append(names, characters(part))
	}
	return names
}

func characters(text string) []rune {
	chars := make([]rune, 0, len(text))
	for text != "" {
		char, size := nextCharacter(text)
		chars, text = append(chars, char), text[size:]
	}
	return chars
}

// nextCharacter keeps bytes that are not UTF-8 apart, as lone surrogates.
func nextCharacter(text string) (char rune, size int) {
	char, size = utf8.DecodeRuneInString(text)
	if char == utf8.RuneError && size == 1 {
		char = 0xDC00 + rune(text[0])
	}
	return char, size
}

// Fold returns a key that is the same for two names exactly if they differ at
// most in letter case and Unicode normalisation.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(char rune) bool { return char > unicode.MaxASCII }) {
		return strings.ToUpper(text)
	}
	text = norm.NFC.String(text)
	key := make([]byte, 0, len(text))
	for text != "" {
		char, size := nextCharacter(text)
		least := char
		for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		if least == char {
			key = append(key, text[:size]...)
		} else {
			key = utf8.AppendRune(key, least)
		}
		text = text[size:]
	}
	return string(key)
}
