package forge

import (
	"slices"
	"strings"

	"github.com/orch/orch/internal/text"
)

// GitHub acts on some words in a commit message, and in a pull request's title
// and body, which a squash merge makes a commit message of. These patterns take
// in the forms that it documents, and some wider ones that other services know.
const (
	closingWord = `(?:\b|_)(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)(?:\b|_)`
	// An issue is owner/repo#1, #1, GH-1 or a URL.
	issue = `(?:GH-|([\w.-]+(?:/[\w.-]+)*)?\\?#|https?://(\S+?)/(?:-/)?(?:issues|pull)/)(\d+)`
)

var (
	// Markup may stand between the word and the issue.
	closing      = text.Pattern(`(?i)(` + closingWord + `[\s:*_\x60\\\[(<]*?)` + issue)
	endsInLetter = text.Pattern(`\pL$`)
	mention      = text.Pattern(`(^|[^A-Za-z0-9])@([A-Za-z0-9])`)
	skipTag      = text.Pattern(`(?i)\\?\[\s*((?:skip|no)[ _-]+(?:ci|actions|azp|azpipelines|azurepipelines)|(?:ci|actions|azp|azpipelines|azurepipelines)[ _-]+skip)\s*\]`)
	skipKey      = text.Pattern(`(?i)(skip)-(checks\s*:)|(\*NO)_(CI)`)
)

// Inert rewords s so that it closes no issue, mentions nobody and skips no CI,
// as plain text or as Markdown. A person reads the same from it.
func Inert(s string) string {
	s = KeepCI(s)
	// Twice, since a match uses up the character that the next may need before it.
	for range 2 {
		s = mention().ReplaceAllString(s, "${1}＠$2")
	}
	return KeepOpen(s)
}

// InertMessage is [Inert] for a commit message, where GitHub tells nobody of a
// mention. So a name such as "@types/node" stays as it was written.
func InertMessage(s string) string { return KeepOpen(KeepCI(s)) }

// KeepCI rewords s so that it skips no CI: "[skip ci]" becomes "(skip ci)".
func KeepCI(s string) string {
	return skipKey().ReplaceAllString(skipTag().ReplaceAllString(s, "($1)"), "$1$3 $2$4")
}

// KeepOpen turns "fixes owner/repo#1" into "fixes owner/repo's issue 1".
func KeepOpen(s string) string {
	return closing().ReplaceAllStringFunc(s, func(found string) string {
		m := closing().FindStringSubmatch(found)
		words, repository, number := m[1], m[2]+m[3], m[4]
		if repository != "" {
			repository += "'s "
		}
		if endsInLetter().MatchString(words) {
			words += " "
		}
		return words + repository + "issue " + number
	})
}

// Clip is [text.Clip] that does not make "fix #12" of "fix #123".
func Clip(s string, n int) string {
	clipped := text.Clip(s, n)
	if whole := Closes(s); slices.ContainsFunc(Closes(clipped), func(issue string) bool { return !slices.Contains(whole, issue) }) {
		return strings.TrimRight(strings.TrimSuffix(clipped, "…"), "0123456789") + "…"
	}
	return clipped
}

// Closes returns the issues that s asks to close, as it spells them.
func Closes(s string) []string {
	var issues []string
	for _, m := range closing().FindAllStringSubmatch(s, -1) {
		if asksGitHub().MatchString(m[1]) {
			issues = append(issues, m[0][len(m[1]):])
		}
	}
	return issues
}

// asksGitHub fits just what GitHub documents before an issue.
var asksGitHub = text.Pattern(`(?i)^(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+$`)
