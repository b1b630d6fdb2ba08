// Package commitmsg takes commit messages apart and puts them together.
package commitmsg

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/orch/orch/internal/text"
)

// Width is the length of a line that every usual linter accepts.
const Width = 72

// Message is a commit message. Its parts do not end in a newline.
type Message struct {
	Subject, Body string
	// Trailers are lines "Key: value". A value goes on in lines that are indented.
	Trailers []string
}

const trailer = `[A-Za-z][\w-]*: .*(?:\n[ \t].*)*`

var (
	oneTrailer   = text.Pattern(`(?m)^` + trailer)
	lastTrailers = text.Pattern(`(?:\n` + trailer + `)+$`)
	// The form of conventionalcommits.org, as in "feat(api)!: ".
	conventional = text.Pattern(`^([a-z]+)(\([^()]*\))?!?: `)
)

// Parse reads a message.
func Parse(message string) Message {
	subject, rest, _ := strings.Cut(strings.TrimSpace(message), "\n")
	rest = "\n" + rest
	block := lastTrailers().FindString(rest)
	return Message{
		Subject: strings.TrimSpace(subject), Body: strings.Trim(strings.TrimSuffix(rest, block), "\n"),
		Trailers: oneTrailer().FindAllString(block, -1),
	}
}

// String is the text of the message, with each trailer once.
func (m Message) String() string {
	return text.Join("\n\n", m.Subject, m.Body, strings.Join(text.Distinct(m.Trailers), "\n")) + "\n"
}

// Squash is one message for the commits that have the given ones, oldest first. It
// has the subject of the first, which has passed the same hooks, and all that the others say.
func Squash(messages []string) (all Message) {
	for _, message := range messages {
		m := Parse(message)
		if all.Subject == "" {
			all.Subject, all.Body = m.Subject, m.Body
		} else if m.Subject != "" {
			all.Body = text.Join("\n\n", all.Body, "- "+m.Subject, m.Body)
		}
		all.Trailers = append(all.Trailers, m.Trailers...)
	}
	return all
}

// Without returns m less the trailers whose keys start with one of prefixes, in any letter case.
func (m Message) Without(prefixes ...string) Message {
	m.Trailers = slices.DeleteFunc(slices.Clone(m.Trailers), func(trailer string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool {
			return strings.HasPrefix(strings.ToLower(trailer), strings.ToLower(prefix))
		})
	})
	return m
}

// WithOwn returns m with orch's trailers. They come first, since a sign-off must come last.
func (m Message) WithOwn(trailers ...string) Message {
	m.Trailers = slices.Concat(trailers, m.Trailers)
	return m
}

// Wrap breaks a paragraph into lines. It breaks no word.
func Wrap(paragraph string) string {
	var lines []string
	for word := range strings.FieldsSeq(paragraph) {
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+" "+word) <= Width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

// Trailer is a trailer whose value may be long.
func Trailer(key, value string) string {
	return strings.ReplaceAll(Wrap(key+": "+value), "\n", "\n ")
}

// WithPrefix returns subject so that it starts with prefix, such as "feat" or
// "[api]". A type of Conventional Commits replaces another, and takes the capital
// off the word that follows.
func WithPrefix(prefix, subject string) string {
	prefix = strings.TrimSpace(prefix)
	if prefix == "" {
		return subject
	}
	if !strings.HasSuffix(prefix, ":") && !strings.HasSuffix(prefix, "]") {
		prefix += ":"
	}
	prefix += " "
	had := conventional().FindStringSubmatch(subject)
	switch {
	case strings.HasPrefix(subject, prefix), had != nil && had[1]+": " == prefix:
		return subject
	case !conventional().MatchString(prefix):
		return prefix + subject
	case had != nil:
		subject = strings.TrimPrefix(subject, had[0])
	}
	return prefix + uncapitalized(subject)
}

// uncapitalized leaves a name such as "README" or "GitHub" as it is.
func uncapitalized(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if restOfWord, _, _ := strings.Cut(s[size:], " "); !unicode.IsUpper(first) || strings.ContainsFunc(restOfWord, unicode.IsUpper) {
		return s
	}
	return string(unicode.ToLower(first)) + s[size:]
}

// Conventional reports whether most of subjects follow Conventional Commits.
func Conventional(subjects []string) bool {
	others := slices.DeleteFunc(slices.Clone(subjects), conventional().MatchString)
	return 2*len(others) < len(subjects)
}
