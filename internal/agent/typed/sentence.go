package typed

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// standsAlone reports whether the object at the given place is said, as opposed
// to being part of a sentence about it.
func standsAlone(text string, at span) bool {
	before, after := at.beside(text)
	before = strings.TrimRight(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(before)), "```json"), emphasis+">-[")
	after = strings.TrimLeft(after, emphasis+".!]")
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	if last == ':' {
		return after == ""
	}
	return (before == "" || strings.ContainsRune(".!?}", last)) && (after == "" || next == '{' || unicode.IsUpper(next))
}

// beside returns the rest of the lines on which the span starts and ends.
func (at span) beside(text string) (before, after string) {
	after, _, _ = strings.Cut(text[at.end:], "\n")
	return text[strings.LastIndexByte(text[:at.start], '\n')+1 : at.start], after
}
