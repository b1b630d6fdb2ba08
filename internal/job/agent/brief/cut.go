package brief

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// cut reduces the file to its ranges and to about budget bytes, and marks each
// gap. It drops whole sections, and keeps first those that the goal speaks of.
func (f *file) cut(budget int, goal string) {
	all := slices.Collect(strings.Lines(f.Content))
	candidates := sections(all, f.ranges)
	names := identifiers(goal)
	var wanted, others []lineRange
	for _, s := range candidates {
		if len(f.Content) > budget && mentions(all[s.first-1:s.last], names) {
			wanted = append(wanted, s)
		} else {
			others = append(others, s)
		}
	}

	keep := make([]bool, len(all))
	take := func(s lineRange) bool {
		size := 0
		for _, line := range all[s.first-1 : s.last] {
			size += len(line)
		}
		if size > budget {
			return false
		}
		budget -= size
		for i := s.first - 1; i < s.last; i++ {
			keep[i] = true
		}
		return true
	}
	for _, s := range wanted {
		take(s)
	}
	for _, s := range others {
		if !take(s) {
			break
		}
	}
	if len(candidates) > 0 && !slices.Contains(keep, true) {
		// Not even one section fits, so the cut comes between lines.
		line := candidates[0].first
		for line <= candidates[0].last && take(lineRange{line, line}) {
			line++
		}
	}
	f.render(all, keep)
}

// sections splits the chosen ranges wherever an unindented line follows a blank
// one, which is where declarations and headings start in nearly every language.
func sections(all []string, ranges []lineRange) []lineRange {
	var found []lineRange
	open := false
	for i, line := range all {
		n := i + 1
		chosen := ranges == nil || slices.ContainsFunc(ranges, func(r lineRange) bool { return r.first <= n && n <= r.last })
		switch {
		case !chosen:
		case !open || strings.TrimSpace(all[i-1]) == "" && !unicode.IsSpace(rune(line[0])):
			found = append(found, lineRange{n, n})
		default:
			found[len(found)-1].last = n
		}
		open = chosen
	}
	return found
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// identifiers are the words of a goal that look like names in code.
func identifiers(goal string) map[string]bool {
	names := map[string]bool{}
	for i, word := range words(goal) {
		if i == 0 {
			word = strings.ToLower(word[:1]) + word[1:] // a sentence's capital says nothing
		}
		if len(word) > 3 && (strings.Contains(word, "_") || word != strings.ToLower(word)) {
			names[word] = true
		}
	}
	return names
}

func mentions(section []string, names map[string]bool) bool {
	return slices.ContainsFunc(section, func(line string) bool {
		return slices.ContainsFunc(words(line), func(word string) bool { return names[word] })
	})
}

func (f *file) render(all []string, keep []bool) {
	var out strings.Builder
	f.RelevantSections = []string{}
	for start, end := 0, 0; start < len(all); start = end {
		for end < len(all) && keep[end] == keep[start] {
			end++
		}
		if keep[start] {
			out.WriteString(strings.Join(all[start:end], ""))
			f.RelevantSections = append(f.RelevantSections, fmt.Sprintf("%d-%d", start+1, end))
		} else {
			fmt.Fprintf(&out, "[... cut: lines %d-%d ...]\n", start+1, end)
		}
	}
	f.Content = out.String()
}
