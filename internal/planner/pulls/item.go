package pulls

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/text"
)

// What one round's briefs may hold. The items past these limits go to the next round.
const (
	maxItems     = 200
	maxRoundSize = 256 << 10
	// maxTextSize is for a log, and maxEarlier for each comment that only gives context to a new one.
	maxTextSize = 16 << 10
	maxEarlier  = 2000
)

// item is one thing for a worker to address: a failed check, a thread, a plain comment, or a follow-up.
type item struct {
	// Keys name the failure, or each comment that is new.
	Keys   []string `json:"keys"`
	Worker string   `json:"worker,omitempty"`
	// Text is the check's log, or what was said.
	Text string `json:"text"`

	Check    *forge.Check `json:"check,omitempty"`
	FollowUp *FollowUp    `json:"follow_up,omitempty"`

	Thread   string `json:"thread,omitempty"`
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`
	Outdated bool   `json:"outdated,omitempty"`
	Hunk     string `json:"hunk,omitempty"`
}

func keyOf(parts ...any) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

// commentKey changes with an edit, which may ask for something else.
func commentKey(c forge.Comment) string { return keyOf(c.ID, c.Edited.Unix()) }

// openItems returns one round's worth of what asks for work and whose key is not in done.
func openItems(v view, done map[string]bool) []item {
	var items []item
	for _, check := range v.Checks {
		key := keyOf(check.Name, v.Head)
		again := slices.ContainsFunc(items, func(it item) bool { return it.Keys[0] == key }) // it has run for two events
		if check.Failed && !done[key] && !again {
			items = append(items, item{Keys: []string{key}, Check: &check})
		}
	}
	for _, t := range v.Threads {
		switch {
		case t.Resolved:
		case t.ID != "":
			items = append(items, threadItem(t, t.Comments, done))
		default:
			for i := range t.Comments {
				items = append(items, threadItem(t, t.Comments[i:i+1], done))
			}
		}
	}
	items = slices.DeleteFunc(items, func(it item) bool { return len(it.Keys) == 0 })
	size := 0
	for i, it := range items {
		if size += len(it.Text) + len(it.Hunk); it.Check != nil {
			size += maxTextSize
		}
		if i == maxItems || i > 0 && size > maxRoundSize {
			return items[:i]
		}
	}
	return items
}

// threadItem has what people with write access have said in a thread, and nobody else's words.
// A new comment is whole, since the reply answers for all of it.
func threadItem(t forge.Thread, comments []forge.Comment, done map[string]bool) item {
	it := item{Thread: t.ID, Path: t.Path, Line: t.Line, Outdated: t.Outdated, Hunk: lastLines(t.Hunk, 600)}
	var said []string
	for _, c := range comments {
		switch key := commentKey(c); {
		case c.Void:
		case markOf(c) != "":
			said = append(said, "An agent replied earlier:\n"+text.Clip(strings.TrimSuffix(strings.TrimSpace(c.Body), markOf(c)), maxEarlier))
		case !c.Trusted:
			said = append(said, "(A comment by somebody without write access is left out.)")
		case done[key]:
			said = append(said, c.Author+" wrote earlier:\n"+text.Clip(c.Body, maxEarlier))
		default:
			it.Keys, said = append(it.Keys, key), append(said, c.Author+" wrote:\n"+c.Body)
		}
	}
	it.Text = strings.Join(said, "\n\n")
	return it
}

// lastLines keeps the end of s. It cuts between lines where it can, so that no secret is left half masked.
func lastLines(s string, size int) string {
	if len(s) <= size {
		return s
	}
	s = s[len(s)-size:]
	if _, whole, _ := strings.Cut(s, "\n"); whole != "" {
		s = whole
	}
	return "[...]\n" + strings.ToValidUTF8(s, "")
}
