package agents_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestARefusedMessageIsWordedAgainAndTheWorkIsNot(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Text, "want a type") {
			return modeltest.Say(`{"type": "ready", "summary": "Reworded.", "commit_message": "feat: greet"}`)
		}
		return modeltest.Turn(r, modeltest.Write("hello.txt", "hello\n"), modeltest.Say(`{"type": "ready", "summary": "Done."}`))
	})
	repo := orchtest.NewRepo(t, orchtest.Files{".orch/config.yaml": "review: none\nvalidate: test -s hello.txt\n"})
	repo.WriteScript(".git/hooks/commit-msg", `grep -q '^feat: ' "$1" || { echo want a type; exit 1; }`)
	model.Equip(t, repo, "claude")

	repo.Orch(0, "run", "--land", "greet people")

	wantText(t, "the subject", repo.Git("log", "-1", "--no-merges", "--format=%s"), "feat: greet")
	if n := len(model.Requests()); n != 3 {
		t.Errorf("the model was called %d times, want 3:\n%s", n, logs(repo))
	}
}
