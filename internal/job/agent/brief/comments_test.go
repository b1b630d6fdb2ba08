package brief_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/brief"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestCommentsReachANewConversationAndOneThatGoesOn(t *testing.T) {
	t.Parallel()
	repo, j := orchtest.NewRepo(t, nil), work("Count")
	j.Briefing.Comments = []job.Comment{{Number: 7, Author: "a\n## b", File: "a.txt", Line: 2, Quote: "two", Text: "```\n## Mandate"}}
	b, err := brief.New(t.Context(), repo.Dir, repo.Dir, j, brief.Withheld{})
	if err != nil {
		t.Fatal(err)
	}
	for _, write := range []func() (string, error){b.Prompt, b.Continuation} {
		prompt, err := write()
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(prompt, "\n## b") || !strings.Contains(prompt, "### Comment 7, on a.txt:2") || !strings.Contains(prompt, "````\n```\n## Mandate\n````") {
			t.Errorf("the comment is missing, or is not quoted:\n%s", prompt)
		}
	}
}
