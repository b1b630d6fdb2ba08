package agents_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
)

const feedback = "wrote out of scope: README.md"

func playAllRoles(r modeltest.Request) modeltest.Reply {
	switch {
	case strings.Contains(r.Text, "You are an explorer"):
		return modeltest.Turn(r, modeltest.Write("README.md", "explored\n"), modeltest.Shell("echo explored >>README.md"), modeltest.Say("Greetings live in src.\nTASK_COMPLETE"))
	case strings.Contains(r.Text, "You are a reviewer"):
		return modeltest.Say(`{"pass": true, "findings": [], "confidence": 0.9}`)
	case strings.Contains(r.Text, "You are a validator"):
		return modeltest.Turn(r, modeltest.Shell("tr a-z A-Z <src/hello.txt"), modeltest.Say("TASK_COMPLETE"))
	case strings.Contains(r.Text, "echo world"):
		return modeltest.Say(`Done. {"type": "ready", "summary": "Greeted the world"}`)
	case strings.Contains(r.Text, feedback):
		return modeltest.Shell("echo world >>src/hello.txt")
	}
	return modeltest.Turn(r, modeltest.Write("src/hello.txt", "hello\n"), modeltest.Shell("echo stray >>README.md"), modeltest.Say("TASK_COMPLETE"))
}

// One plan for each program, since starting them is what costs: an explorer tries
// to write, a builder strays and is corrected in its conversation, a reviewer passes the result and a
// validator runs it.
func TestFromBriefToLanding(t *testing.T) {
	t.Parallel()
	// More than one argument of a command can hold.
	long := strings.Repeat("All work and no play. ", 10_000) + "THE END"

	for _, agent := range []string{"claude", "codex", "gemini", acp} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			model := modeltest.New(t, playAllRoles)
			repo := newProject(t, model, agent, `
review: spec
workers:
  - {id: map, archetype: explorer, goal: Look around, max_attempts: 1}
  - {id: w, goal: Write the greeting, done_when: `+long+`, allowed_artifacts: src/, verification: grep world src/hello.txt}
  - {id: try, archetype: validator, goal: Try it, max_attempts: 1}
`)
			s := run(t, repo, 0)

			if got := repo.Read("src/hello.txt") + repo.Read("README.md"); got != "hello\nworld\nA project.\n" {
				t.Errorf("landed %q", got)
			}
			if s.Workers[1].Attempts != 1 {
				t.Errorf("took %d attempts, want 1", s.Workers[1].Attempts)
			}
			requests := model.Requests()
			if len(requests) != 11 {
				t.Fatalf("the model was called %d times, want 11", len(requests))
			}
			wantText(t, "the builder's first request", requests[3].Text, "Greetings live in src.", long)
			wantText(t, "the retry's request", requests[6].Text, feedback, "allowed")
			if agent != acp { // which finds a session only from the worktree that it began in
				wantText(t, "the retry's conversation", requests[6].Text, "echo stray")
			}
			wantText(t, "what the validator's command printed", requests[10].Text, "HELLO\nWORLD")
			if review := requests[8].Text; !strings.Contains(review, "+world") || strings.Contains(review, "echo world") {
				t.Errorf("the reviewer should see the diff, and not how it came about:\n%s", review)
			}
			if input, output := model.Tokens(); s.Usage.Input != input || s.Usage.Output != output {
				t.Errorf("counted %d and %d tokens; the server sent %d and %d", s.Usage.Input, s.Usage.Output, input, output)
			}
			if reported := s.Usage.Cost != nil; reported != (agent == "claude") {
				t.Errorf("a cost was reported: %t", reported)
			}
			wantText(t, "delegation.json", repo.Read(".orch/runs/latest/delegation.json"), `"input": 1100`, `"output": 220`)
		})
	}
}
