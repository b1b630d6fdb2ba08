package agents_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestAFollowUpOnLandedWorkGoesOnWithTheConversation(t *testing.T) {
	t.Parallel()
	const done = `{"type": "ready", "summary": "Done."}`
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Text, "also say goodbye") {
			return modeltest.Turn(r, modeltest.Say("I remember nothing."), modeltest.Write("bye.txt", "bye\n"), modeltest.Say(done))
		}
		return modeltest.Turn(r, modeltest.Write("hello.txt", "hello\n"), modeltest.Say(done))
	})
	repo := orchtest.NewRepo(t, orchtest.Files{".orch/config.yaml": "review: none\nvalidate: test -s hello.txt\n"})
	model.Equip(t, repo, "claude")

	repo.Orch(0, "run", "--land", "greet people")
	repo.Orch(0, "run", "--land", "-c", "greet-people", "also say goodbye")

	wantText(t, "the follow-up's file", repo.Read("bye.txt"), "bye")
	if n := len(model.Requests()); n != 4 {
		t.Errorf("the model was called %d times, want 4:\n%s", n, logs(repo))
	}
}
