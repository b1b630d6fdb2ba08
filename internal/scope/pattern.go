package scope

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// MaxLength bounds a pattern, in bytes. No system has longer paths.
	MaxLength = 4096
	// maxAlternatives bounds what a pattern's braces may multiply to.
	maxAlternatives = 1024
	// maxWrittenOut bounds the bytes of those alternatives together.
	maxWrittenOut = 64 << 10
)

// Pattern is one compiled pattern, in both of its readings.
type Pattern struct {
	text         string
	narrow, wide []glob
	size         int // of its alternatives, in bytes
}

// Size says how many paths the pattern is with its braces written out, and how many bytes those have.
func (p *Pattern) Size() (paths, bytes int) { return len(p.narrow), p.size }

// Check returns an error that says what to write instead, if pattern is not
// valid. checkoutRoot may be empty.
func Check(pattern, checkoutRoot string) error {
	_, err := CompileIn(pattern, checkoutRoot)
	return err
}

// CompileIn is [Compile] with the errors of [Check].
func CompileIn(pattern, checkoutRoot string) (*Pattern, error) {
	root := strings.TrimRight(checkoutRoot, "/")
	if rest, ok := strings.CutPrefix(toSlashes(pattern)+"/", root+"/"); ok && root != "" && len(pattern) <= MaxLength {
		relative := cmp.Or(strings.TrimSuffix(rest, "/"), ".")
		return nil, fmt.Errorf("pattern %q starts with the checkout's own path: write %q, relative to the repository's root", pattern, relative)
	}
	return Compile(pattern)
}

// Compile reads a pattern.
func Compile(text string) (*Pattern, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("pattern %.40q… is longer than 4,096 bytes: name a directory, or split it into several patterns", text)
	}
	p := &Pattern{text: text}
	if err := p.compile(norm.NFC.String(toSlashes(text))); err != nil {
		return nil, fmt.Errorf("pattern %.200q %w", text, err)
	}
	return p, nil
}

// Match reports whether the pattern, read as an allowed one, matches path.
func (p *Pattern) Match(path string) bool {
	return matchAny(p.narrow, splitPath(path), exactCase)
}

// MatchFold is [Pattern.Match] with letter case ignored.
func (p *Pattern) MatchFold(path string) bool {
	return matchAny(p.narrow, splitPath(path), ignoreCase)
}

func toSlashes(text string) string { return strings.ReplaceAll(text, `\`, "/") }

func (p *Pattern) compile(text string) error {
	if err := checkStart(text); err != nil {
		return err
	}
	alternatives, err := expand(text)
	if err != nil {
		return err
	}
	for _, alternative := range alternatives {
		if err := p.add(alternative, parseName); err != nil {
			return err
		}
	}
	if strings.ContainsAny(text, "[{") {
		return p.add(text, func(text string) (name, error) { return literalName(text), nil })
	}
	return nil
}

func checkStart(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New(`is empty: write a path, or "**" for everything`)
	case text[0] == '!':
		return fmt.Errorf("cannot be negated: put %q in the other list, or write %q for a name that starts so", text[1:], "./"+text)
	case text[0] == '~':
		return fmt.Errorf("starts at a home directory: write it relative to the repository's root, or as %q for a name that starts with ~", "./"+text)
	case len(text) >= 2 && text[1] == ':' && unicode.IsLetter(rune(text[0])):
		return errors.New(`starts with a drive letter: write it relative to the repository's root, as in "src/api/"`)
	}
	return nil
}

// add compiles one alternative, which has no braces left to expand.
func (p *Pattern) add(text string, parse func(string) (name, error)) error {
	if text == "" {
		return errors.New("has an empty alternative: remove the stray comma")
	}
	var g glob
	for part := range strings.SplitSeq(text, "/") {
		switch part {
		case "", ".":
		case "..":
			return errors.New(`has "..": write it relative to the repository's root, as in "src/api/"`)
		default:
			n, err := parse(part)
			if err != nil {
				return err
			}
			g = append(g, n)
		}
	}
	directory := strings.HasSuffix(text, "/") || strings.HasSuffix(text, "/.")
	for len(g) > 0 && g[len(g)-1].anyDepth {
		g, directory = g[:len(g)-1], true
	}

	anyDepth := glob{{anyDepth: true}}
	narrow := slices.Concat(g, anyDepth)
	if len(g) > 0 && g[len(g)-1].wild() {
		// "src/*" is what src holds itself; "src/*/" is what its directories hold.
		if narrow = g; directory {
			narrow = slices.Concat(g, anyDepth, glob{anyName()})
		}
	}
	wide := slices.Concat(g, anyDepth)
	if !strings.Contains(strings.TrimRight(text, "/"), "/") {
		wide = slices.Concat(anyDepth, wide)
	}
	p.narrow, p.wide, p.size = append(p.narrow, narrow), append(p.wide, wide), p.size+len(text)
	return nil
}

// expand multiplies out {a,b}, and each ** that is only part of a name.
func expand(text string) ([]string, error) {
	var done []string
	size := len(text) // of done and pending
	for pending := []string{text}; len(pending) > 0; {
		next := pending[0]
		pending = pending[1:]
		choices, err := splitBraces(next)
		if err != nil {
			return nil, err
		}
		if choices == nil {
			choices = splitDoubleStar(next)
		}
		if choices == nil {
			done = append(done, next)
			continue
		}
		size -= len(next)
		for _, choice := range choices {
			size += len(choice)
		}
		if pending = append(pending, choices...); len(done)+len(pending) > maxAlternatives {
			return nil, fmt.Errorf("has more than %d alternatives: split it into several patterns", maxAlternatives)
		}
		if size > maxWrittenOut {
			return nil, errors.New("is larger than 64 KiB with its braces written out: give fewer alternatives, or a wildcard")
		}
	}
	return done, nil
}

// splitBraces expands one pair of braces that holds a comma. Other braces are
// plain text, as in "{{project}}/".
func splitBraces(text string) ([]string, error) {
	var open [][]int // for each unclosed brace, its position and those of its commas
	for i := 0; i < len(text); i++ {
		last := len(open) - 1
		switch {
		case text[i] == '[':
			i += max(classEnd(text[i:]), 0)
		case text[i] == '{':
			open = append(open, []int{i})
		case text[i] == ',' && last >= 0:
			open[last] = append(open[last], i)
		case text[i] == '}' && last >= 0 && len(open[last]) == 1:
			open = open[:last]
		case text[i] == '}' && last >= 0:
			cuts := slices.Concat(open[last], []int{i})
			var choices []string
			for c := 1; c < len(cuts) && c <= maxAlternatives+1; c++ {
				choices = append(choices, text[:cuts[0]]+text[cuts[c-1]+1:cuts[c]]+text[i+1:])
			}
			return choices, nil
		}
	}
	if len(open) > 0 {
		return nil, errors.New(`has a "{" that is not closed: add the "}", or write "[{]" for the character itself`)
	}
	return nil, nil
}

// splitDoubleStar turns the first "a**b" into "a*b" and "a*/**/*b".
func splitDoubleStar(text string) []string {
	for i := 0; i < len(text); i++ {
		if text[i] == '[' {
			i += max(classEnd(text[i:]), 0)
		}
		if !strings.HasPrefix(text[i:], "**") {
			continue
		}
		before, after := text[:i], strings.TrimLeft(text[i:], "*")
		wholeName := (before == "" || strings.HasSuffix(before, "/")) && (after == "" || after[0] == '/')
		if !wholeName {
			return []string{before + "*" + after, before + "*/**/*" + after}
		}
		i = len(text) - len(after)
	}
	return nil
}
