package typed

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/orch/orch/internal/text"
)

// label ends text that only announces an object.
var label = text.Pattern(`(?i)\b(?:verdict|decision|report|result|json)[*_:\s]*$`)

// standsAlone reports whether the object at the given place is said, as opposed
// to being part of a sentence about it.
func standsAlone(text string, at span) bool {
	before, after := at.beside(text)
	before = strings.TrimSpace(strings.TrimRight(before, "`\"'([*_"))
	after = strings.TrimSpace(strings.TrimLeft(after, "`\"')]*_"))
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case unicode.IsLower(next) || next == ',':
		return false
	case label().MatchString(before):
		return true
	case last == ':':
		return strings.Trim(after, emphasis+".!") == "" || isComplete(after)
	}
	return !unicode.IsLetter(last) && last != ','
}

// beside returns the rest of the lines on which the span starts and ends.
func (at span) beside(text string) (before, after string) {
	after, _, _ = strings.Cut(text[at.end:], "\n")
	return text[strings.LastIndexByte(text[:at.start], '\n')+1 : at.start], after
}
