package agents_test

import (
	"strings"
	"testing"
	"time"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

// tell says something to the worker w, and returns once its log has the receipt
// once more. A model's script calls it, so the agent is waiting for an answer.
func tell(t *testing.T, repo *orchtest.Repo, message, receipt string) {
	t.Helper()
	before := strings.Count(logs(repo), receipt)
	if exit := repo.Run(orchtest.Binary(t, "orch"), "tell", "w", message); exit.Code != 0 {
		t.Errorf("orch tell: %s", exit.Stderr)
		return
	}
	for strings.Count(logs(repo), receipt) == before && t.Context().Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// One message comes before a tool call, and one as the agent gives its last answer.
func TestMessageIsInTheNextRequest(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			var repo *orchtest.Repo
			calls := 0
			model := modeltest.New(t, func(modeltest.Request) modeltest.Reply {
				switch calls++; calls {
				case 1:
					return modeltest.Write("src/hello.txt", "hello\n")
				case 2:
					tell(t, repo, "/no globals", "queued")
					return modeltest.Shell("true")
				case 3:
					tell(t, repo, "add a test", "queued")
				case 4:
					return modeltest.Write("src/test.txt", "test\n")
				}
				return modeltest.Say("TASK_COMPLETE")
			})
			repo = newProject(t, model, agent, oneBuilder)

			s := run(t, repo, 0)

			requests := model.Requests()
			if len(requests) != 5 {
				t.Fatalf("the model was called %d times, want 5", len(requests))
			}
			wantText(t, "the request after the first message", requests[2].Text, "/no globals", "src/hello.txt")
			wantText(t, "the request after the second", requests[3].Text, "add a test", "/no globals", "src/hello.txt")
			wantText(t, "the landed file", repo.Read("src/test.txt"), "test")
			wantDelivered(t, s, 2)
			// Codex abandons a request for a message.
			if input, _ := model.Tokens(); agent == "claude" && s.Usage.Input != input {
				t.Errorf("%d of %d tokens were counted", s.Usage.Input, input)
			}
		})
	}
}

// Gemini CLI is stopped and started again, or over ACP has its turn cancelled.
func TestMessageReachesAnAgentThatCannotBeSteered(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"gemini", acp} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			var repo *orchtest.Repo
			model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
				switch {
				case strings.Contains(r.Text, "cp src/"):
					return modeltest.Say("TASK_COMPLETE")
				case strings.Contains(r.Text, "keep a copy"):
					return modeltest.Shell("cp src/hello.txt src/copy.txt")
				case r.Turn == 1:
					tell(t, repo, "keep a copy", "< keep a copy")
				}
				return greet(r)
			})
			repo = newProject(t, model, agent, oneBuilder)

			wantDelivered(t, run(t, repo, 0), 1)

			wantText(t, "the landed file", repo.Read("src/copy.txt"), "hello")
			requests := model.Requests()
			wantText(t, "the last request", requests[len(requests)-1].Text, "Write the greeting")
		})
	}
}

func wantDelivered(t *testing.T, s status, messages int) {
	t.Helper()
	w := s.Workers[0]
	if w.Attempts != 1 || len(w.Messages) != messages {
		t.Errorf("the worker is %+v", w)
	}
	for _, m := range w.Messages {
		if !m.Delivered {
			t.Errorf("%q is not delivered", m.Text)
		}
	}
}

func TestClaudeMendsItsWorkWithinOneAttempt(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		switch {
		case strings.Contains(r.Text, "You are a reviewer") && strings.Contains(r.Text, "+world!"):
			return modeltest.Say(`{"pass": true}`)
		case strings.Contains(r.Text, "You are a reviewer"):
			return modeltest.Say(`{"pass": false, "findings": [{"summary": "be louder"}]}`)
		case r.Turn == 4 && strings.Contains(r.Text, "be louder"):
			return modeltest.Shell("echo 'world!' >src/hello.txt")
		case r.Turn == 3 && strings.Contains(r.Text, "exited 1"):
			return modeltest.Shell("echo world >src/hello.txt")
		}
		return modeltest.Turn(r, modeltest.Write("stray.txt", "stray\n"), modeltest.Write("notes.tmp", "ignored\n"),
			modeltest.Write("src/hello.txt", "hello\n"), modeltest.Say("TASK_COMPLETE"))
	})
	repo := newProject(t, model, "claude", `
review: spec
budgets: {max_cost_usd: 1}
workers: [{id: w, goal: Write the greeting, allowed_artifacts: src/, verification: grep world src/hello.txt, max_attempts: 1}]
`)
	repo.Commit("Ignore notes", orchtest.Files{".gitignore": "*.tmp\n"})

	s := run(t, repo, 0)

	wantText(t, "the landed file", repo.Read("src/hello.txt"), "world!")
	requests := model.Requests()
	if w := s.Workers[0]; w.Attempts != 1 || len(requests) != 10 {
		t.Fatalf("the model was called %d times, want 10, and the worker is %+v", len(requests), w)
	}
	wantText(t, "the request after the stray write", requests[1].Text, "out of your scope: stray.txt")
	wantText(t, "the request after the verification", requests[4].Text, "out of your scope: stray.txt", "`grep world src/hello.txt` exited 1")
	wantText(t, "the notes", strings.Join(s.Notes, "\n"), "w was kept from writing stray.txt", "w wrote notes.tmp")
	if strings.Contains(requests[9].Text, "stray.txt") {
		t.Error("the reviewer has the builder's conversation")
	}
	// Claude Code tells what the whole conversation has cost, and a request here costs less than this.
	const each = 0.0009
	if cost := *s.Usage.Cost; cost == 0 || cost > each*float64(len(requests)) {
		t.Errorf("%d requests cost $%v", len(requests), cost)
	}
}

// Codex cannot be refused an edit, so it is told at once. Its conversation is then lost.
func TestCodexIsWarnedOfAStrayAndBriefedAfresh(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		switch {
		case strings.Contains(r.Text, "Work so far"):
			return greet(r)
		case r.Turn == 1 && strings.Contains(r.Text, "Undo your change to stray.txt"):
			return modeltest.Shell("mkdir src; mv stray.txt src")
		}
		return modeltest.Turn(r, modeltest.Write("stray.txt", "stray\n"), modeltest.Say("TASK_COMPLETE"))
	})
	repo := newProject(t, model, "codex", `
review: none
sandbox: off
workers: [{id: w, goal: Go, allowed_artifacts: src/, verification: 'rm -r ~/.codex/sessions; test -e src/hello.txt', max_attempts: 1}]
`)

	run(t, repo, 0)

	wantText(t, "the landed files", repo.Read("src/stray.txt")+repo.Read("src/hello.txt"), "stray", "hello")
	if requests := model.Requests(); strings.Contains(requests[len(requests)-1].Text, "Undo your change") {
		t.Error("the conversation was not lost")
	}
}
