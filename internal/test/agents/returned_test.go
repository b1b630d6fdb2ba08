package agents_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestStepsAreCountedOverAWholeAttempt(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		if r.Turn == 2 && !strings.Contains(r.Text, "exited 1") {
			return modeltest.Say("TASK_COMPLETE")
		}
		return modeltest.Shell("mkdir -p src; echo step >>src/steps")
	})
	repo := newProject(t, model, "claude", `
review: none
budgets: {max_steps: 3}
workers: [{id: w, goal: Count, allowed_artifacts: src/, verification: 'false'}]
`)

	w := run(t, repo, 4).Workers[0]

	wantText(t, "the cause", w.Detail, "stopped after 3 tool calls")
	if requests := model.Requests(); len(requests) != 5 {
		t.Errorf("the model was called %d times, want 5", len(requests))
	}
}

// The scope is widened after the work has passed without a file, and again while the agent works.
func TestAnAgentGoesOnWithAWiderScope(t *testing.T) {
	t.Parallel()
	var repo *orchtest.Repo
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		allowed := func(path string) bool { return strings.Contains(r.Text, "You may now also write "+path) }
		switch {
		case r.Turn == 0:
			return modeltest.Shell("mkdir src docs; touch src/a docs/a")
		case r.Turn == 1 && allowed("docs/"):
			return modeltest.Write("docs/a", "again\n")
		case r.Turn == 2 && !allowed("NEWS"):
			repo.Run(orchtest.Binary(t, "orch"), "allow", "greet", "NEWS")
			return modeltest.Shell("sleep 600")
		case allowed("NEWS") && !strings.Contains(r.Text, "at last"):
			return modeltest.Write("NEWS", "at last\n")
		}
		return modeltest.Say("TASK_COMPLETE")
	})
	repo = orchtest.NewRepo(t, orchtest.Files{".orch/config.yaml": "review: none\nvalidate: test -d src\n"})
	model.Equip(t, repo, "claude")

	wantText(t, "the summary", repo.Orch(0, "run", "--allow", "src/", "greet").Stdout, "greet changed docs/a, out of its scope")
	repo.Orch(0, "allow", "greet", "docs/")
	summary := repo.Orch(0, "run", "--land", "-c", "greet").Stdout

	wantText(t, "the landed files", repo.Read("docs/a")+repo.Read("NEWS"), "again", "at last")
	if strings.Contains(summary, "attempts") {
		t.Errorf("an attempt was spent:\n%s", summary)
	}
}
