// Package text makes untrusted text safe to show, and words quantities the
// same way everywhere.
//
// What a worker or a repository supplies may hold terminal escapes, or
// characters that reorder or hide their neighbours. These functions spell such
// characters out, so the reader sees that they are there.
package text

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Line makes s safe for one terminal line. Line breaks and tabs become spaces.
func Line(s string) string {
	breaks := func(r rune) bool { return r == '\n' || r == '\r' || r == '\t' }
	return Exact(strings.Join(strings.FieldsFunc(stripColours(s), breaks), " "))
}

// FirstLine is [Line] of the first line of s that is not blank.
func FirstLine(s string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return Line(first)
}

// Block makes s safe for a terminal, and keeps its newlines and tabs.
func Block(s string) string {
	return Exact(strings.ReplaceAll(stripColours(s), "\r\n", "\n"))
}

// Exact is [Block] for file content: it drops nothing, not even a colour code
// or the carriage return of a CRLF.
func Exact(s string) string {
	if !strings.ContainsFunc(s, suspect) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case hidden(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Path returns p as it is, or quoted if it could be misread.
func Path(p string) string {
	plain := p != "" && p == strings.TrimSpace(p) && utf8.ValidString(p) &&
		!strings.ContainsAny(p, "\"\\\n\t") && !strings.ContainsFunc(p, hidden)
	if plain {
		return p
	}
	return strconv.Quote(p)
}

// Relative returns path as seen from dir if it lies there, and else as it is.
func Relative(dir, path string) string {
	if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// Clip shortens s to at most n characters, of which the last is an ellipsis.
func Clip(s string, n int) string {
	count, cut := 0, 0
	for i := range s {
		if count++; count == n {
			cut = i
		} else if count > n {
			return s[:cut] + "…"
		}
	}
	return s
}

func suspect(r rune) bool { return r == utf8.RuneError || hidden(r) }

// hidden reports whether r acts on a terminal or on its neighbours instead of
// showing. Joiners are left alone: scripts and emoji need them.
func hidden(r rune) bool {
	switch {
	case r == '\n' || r == '\t':
		return false
	case r < utf8.RuneSelf:
		return r < ' ' || r == 0x7f
	case r == 0x200b || r == 0x2028 || r == 0x2029 || r == 0x2060 || r == 0xfeff:
		return true
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// stripColours drops colour codes, which tools print in good faith and which
// would only be noise if spelt out.
func stripColours(s string) string {
	if !strings.Contains(s, "\x1b[") {
		return s
	}
	return colourCode().ReplaceAllString(s, "")
}

var colourCode = Pattern(`\x1b\[[0-9;:]*[mK]`)

// Pattern compiles a regular expression on first use, and not at each start of
// orch, which hooks make often.
func Pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
