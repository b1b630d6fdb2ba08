package pulls

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/text"
)

// reply is a comment to post. It ends in Mark, which readers do not see, and which
// names the comments that it answers. By that a reply is told from the person's
// own comments, and is found again after a crash or from another clone.
type reply struct {
	Thread string `json:"thread,omitempty"`
	Text   string `json:"text"`
	Mark   string `json:"mark"`
}

func (r reply) body() string { return r.Text + "\n\n" + r.Mark }

// A mark says that comments were addressed, or that they were left to a person.
const (
	markAddressed = "addressed"
	markLeft      = "left"
)

var markPattern = text.Pattern(`\n(<!-- orch (\w+): ([0-9a-f ]+) -->)\s*$`)

// markOf returns the mark of a reply, or "". An outsider cannot forge one.
func markOf(c forge.Comment) string {
	if m := markPattern().FindStringSubmatch(c.Body); m != nil && (c.Own || c.Trusted) {
		return m[1]
	}
	return ""
}

// marks returns those of all the replies on a pull request.
func marks(threads []forge.Thread) (found []string) {
	for _, t := range threads {
		found = append(found, text.NonEmpty(text.Each(t.Comments, markOf)...)...)
	}
	return found
}

// readMark returns what a mark says, and of which keys.
func readMark(mark string) (word string, keys []string) {
	m := markPattern().FindStringSubmatch("\n" + mark)
	return m[2], strings.Fields(m[3])
}

// replies returns one for each thread of a round that has ended. Its plain
// comments share one, or two if some were left.
func (r round) replies() (replies []reply) {
	type group struct {
		thread string
		passed bool
	}
	var order []group
	members := map[group][]int{}
	for i, it := range r.Items {
		if g := (group{it.Thread, r.Result.Answers[i].Passed}); it.Check == nil && it.FollowUp == nil {
			if members[g] == nil {
				order = append(order, g)
			}
			members[g] = append(members[g], i)
		}
	}
	for _, g := range order {
		var keys, said []string
		changed := false
		for _, i := range members[g] {
			a := r.Result.Answers[i]
			keys, said, changed = append(keys, r.Items[i].Keys...), append(said, a.Text), changed || a.Changed
		}
		word, lead := markAddressed, "An agent looked into this and changed nothing."
		if !g.passed {
			word, lead = markLeft, "An agent tried this, but nothing of that was pushed, so it is left to a person."
		} else if changed && r.Result.Commit != "" {
			lead = "An agent worked on this, up to commit " + r.Result.Commit + "."
		}
		replies = append(replies, reply{
			Thread: g.thread, Text: text.Join("\n\n", lead, quote(said)),
			Mark: fmt.Sprintf("<!-- orch %s: %s -->", word, strings.Join(keys, " ")),
		})
	}
	return replies
}

// quote keeps an agent's words from acting on the forge, or on a bot that obeys
// the lines of a comment. Together, and escaped, they stay within a comment's size.
func quote(said []string) string {
	said = slices.DeleteFunc(text.Distinct(said), func(s string) bool { return strings.TrimSpace(s) == "" })
	return strings.Join(text.Each(said, func(s string) string {
		return "> " + report.PublicLine(s, min(2000, 25_000/len(said)))
	}), "\n\n")
}
