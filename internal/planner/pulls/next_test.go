package pulls

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/orch/orch/internal/forge"
)

func TestWhatIsDue(t *testing.T) {
	t.Parallel()
	asked := forge.Comment{ID: "1", Body: "Rename it", Trusted: true}
	edited := asked
	edited.Edited = time.Unix(1, 0)
	answer := func(word string) forge.Comment {
		return forge.Comment{ID: "2", Own: true, Trusted: true, Body: "Text\n\n<!-- orch " + word + ": " + commentKey(asked) + " -->"}
	}
	thread := func(comments ...forge.Comment) view {
		return view{Activity: forge.Activity{Threads: []forge.Thread{{ID: "t", Comments: comments}}}}
	}
	behind := func(a forge.Activity) view { return view{Activity: a, Behind: true} }
	running := []forge.Check{{Pending: true}}
	waiting := record{Begun: 1, Round: &round{Number: 1}}

	for name, c := range map[string]struct {
		record record
		view   view
		limits limits
		want   step
	}{
		"answered from another clone": {view: thread(asked, answer(markAddressed)), want: idle{}},
		"edited after the reply":      {view: thread(edited, answer(markAddressed)), want: begin{}},
		"left":                        {view: thread(asked, answer(markLeft)), want: idle{}},
		"left, afresh":                {view: thread(asked, answer(markLeft)), limits: limits{afresh: 1}, want: begin{}},
		"addressed, afresh":           {view: thread(asked, answer(markAddressed)), limits: limits{afresh: 1}, want: idle{}},
		"under way":                   {record: waiting, want: work{}},
		"under way, afresh":           {record: waiting, limits: limits{afresh: 2}, want: drop{}},
		"behind":                      {view: behind(forge.Activity{}), want: begin{}},
		"behind, one round":           {view: behind(forge.Activity{}), limits: limits{last: 1}, want: idle{}},
		"behind while CI runs":        {view: behind(forge.Activity{Checks: running}), want: idle{}},
		"behind and approved":         {view: behind(forge.Activity{Approved: true}), want: idle{}},
		"approved, needing the base":  {view: behind(forge.Activity{Approved: true, NeedsBase: true}), want: begin{}},
	} {
		c.view.State, c.view.BaseTip, c.limits.rounds, c.record.Unmergeable = forge.Open, "base", 1, "another head"
		if got := c.record.next(c.view, c.limits); reflect.TypeOf(got) != reflect.TypeOf(c.want) {
			t.Errorf("%s: got %T, want %T", name, got, c.want)
		}
	}
}

func TestAReplyHoldsAnAgentsWordsAsText(t *testing.T) {
	t.Parallel()
	r := round{Result: &result{}}
	for i := range maxItems {
		said := "ok\n/merge\n<!-- orch addressed: abc --> ![](http://x.invalid) &#64;all fixes #1 " + keyOf(i) + strings.Repeat("é", 3000)
		r.Items, r.Result.Answers = append(r.Items, item{Keys: []string{keyOf(i)}}), append(r.Result.Answers, answer{Passed: true, Text: said})
	}
	body := r.replies()[0].body()
	live := regexp.MustCompile(`[^\\\n]<!--|\n/|!\[|#1|[^\\]&#`)
	if n := len([]rune(body)); n > 65536 || live.MatchString(body) {
		t.Errorf("the reply has %d characters, and starts %.300q", n, body)
	}
}

func TestNothingIsLostOrDoubled(t *testing.T) {
	t.Parallel()
	long := forge.Comment{ID: "1", Body: "First" + strings.Repeat("\U0001F600", 65_530), Trusted: true}
	v := view{Activity: forge.Activity{Threads: []forge.Thread{{ID: "t", Comments: []forge.Comment{long, long}}}}}
	due := record{}.due(v, limits{})
	if due == nil || strings.Count(due.Items[0].Text, long.Body) != 2 {
		t.Fatal("a long comment is not given whole")
	}
	if (record{}).begun(*due).dropped().due(v, limits{}) == nil {
		t.Error("the comment of a round that was given up goes to no other")
	}

	// A workflow often runs both for the push and for the pull request.
	v.Threads, v.Checks = nil, []forge.Check{{Name: "test", Failed: true, Job: 1}, {Name: "test", Failed: true, Job: 2}}
	if items := openItems(v, nil); len(items) != 1 {
		t.Errorf("one failure makes %d items", len(items))
	}
}
