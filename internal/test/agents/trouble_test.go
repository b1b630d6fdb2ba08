package agents_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

func greet(r modeltest.Request) modeltest.Reply {
	return modeltest.Turn(r, modeltest.Write("src/hello.txt", "hello\n"), modeltest.Say("TASK_COMPLETE"))
}

func refuseKey(modeltest.Request) modeltest.Reply {
	return modeltest.Refuse(http.StatusUnauthorized, "no such key: "+modeltest.Key)
}

func TestRefusedKeyStopsTheRun(t *testing.T) {
	t.Parallel()
	fixes := map[string]string{"claude": "ANTHROPIC_API_KEY", "codex": "codex login", "gemini": "GEMINI_API_KEY"}
	for _, agent := range builtins {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			model := modeltest.New(t, refuseKey)
			repo := newProject(t, model, agent, oneBuilder)

			exit := repo.Orch(2, "phase", "run")

			wantText(t, "the error", exit.Stderr, "agent "+agent+" was refused", fixes[agent])
			// Left alone, Codex would try 6 times and Claude Code 11.
			if tries := len(model.Requests()); tries > 5 {
				t.Errorf("the key was tried %d times", tries)
			}
			if strings.Contains(exit.Stderr+logs(repo), modeltest.Key) {
				t.Error("the key was printed")
			}
		})
	}
}

func TestAutoHandsOverFromARefusedAgent(t *testing.T) {
	t.Parallel()
	repo := newProject(t, modeltest.New(t, greet), "claude", oneBuilder)
	modeltest.New(t, refuseKey).Equip(t, repo, "codex")

	exit := repo.Orch(0, "phase", "run", "--executor", "auto", "--json")

	wantText(t, "the status", exit.Stdout, "claude took over: agent codex was refused", `"attempts": 1`)
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	for _, agent := range builtins {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			limited := false
			model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
				if !limited {
					limited = true
					return modeltest.Refuse(http.StatusTooManyRequests, "slow down")
				}
				return greet(r)
			})
			repo := newProject(t, model, agent, oneBuilder)

			run(t, repo, 0) // on its only attempt

			wantText(t, "the landed file", repo.Read("src/hello.txt"), "hello")
		})
	}
}

func TestUsageLimitIsAPause(t *testing.T) {
	t.Parallel()
	for _, agent := range builtins {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
				return modeltest.Turn(r, modeltest.Write("src/hello.txt", "hello\n"), modeltest.Exhausted())
			})
			repo := newProject(t, model, agent, oneBuilder)

			w := run(t, repo, 4).Workers[0]

			wantText(t, "the cause", w.Detail, agent+" has reached its usage limit")
			wantText(t, "the saved work", repo.Git("show", w.Branch+":src/hello.txt"), "hello")
		})
	}
}

func TestServerThatIsDownStopsTheRun(t *testing.T) {
	t.Parallel()
	for _, agent := range builtins {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			repo := newProject(t, modeltest.Down(t), agent, oneBuilder)
			repo.Env = append(repo.Env, "ORCH_AGENT_PATIENCE=1s")

			wantText(t, "the error", repo.Orch(2, "phase", "run").Stderr, "agent "+agent+" cannot reach its service", "run again")
		})
	}
}

func TestLoopIsStoppedAtMaxSteps(t *testing.T) {
	t.Parallel()
	for _, agent := range builtins {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
				if strings.Contains(r.Text, "Work so far") {
					return modeltest.Say("TASK_COMPLETE")
				}
				return modeltest.Shell(fmt.Sprintf("mkdir -p src && touch src/step%d", r.Turn+1))
			})
			repo := newProject(t, model, agent, oneBuilder)
			repo.Write(orchtest.Files{".orch/config.yaml": "budgets: {max_steps: 2}"})

			s := run(t, repo, 4)

			if w := s.Workers[0]; w.Status != "blocked" || w.Reason != "budget" {
				t.Fatalf("the worker is %+v", w)
			}
			wantText(t, "the saved work", repo.Git("ls-tree", "-r", "--name-only", s.Workers[0].Branch), "src/step1", "src/step2")
			wantText(t, "the summary", repo.Orch(0, "status").Stdout, "budgets.max_steps")
			if agent != "claude" {
				return
			}
			if s.Usage.Cost == nil {
				t.Error("the cost of the stopped attempt is lost")
			}
			repo.Write(orchtest.Files{".orch/config.yaml": "budgets: {max_steps: 20}"})
			run(t, repo, 0)
			repo.Read("src/step2")
		})
	}
}

func TestClaudeIsStoppedAtTheCost(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply { return modeltest.Shell(fmt.Sprint("echo ", r.Turn)) })
	repo := newProject(t, model, "claude", oneBuilder+"budgets: {max_cost_usd: 0.001}")

	s := run(t, repo, 4)

	if s.Workers[0].Reason != "budget" || s.Usage.Cost == nil || *s.Usage.Cost < 0.001 {
		t.Errorf("got %+v", s)
	}
	wantText(t, "the summary", repo.Orch(0, "status").Stdout, "budgets.max_cost_usd")
}

func TestRequiredMCPServer(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			model := modeltest.New(t, greet)
			repo := newProject(t, model, agent, strings.Replace(oneBuilder, "max_attempts", "required_mcp: zotero, max_attempts", 1))

			wantText(t, "the summary", repo.Orch(4, "phase", "run").Stdout, "required_mcp_unavailable")
			if len(model.Requests()) > 0 {
				t.Error("the agent started")
			}

			if exit := repo.Run(filepath.Join(repo.Home, "bin", agent), addServer[agent]...); exit.Code != 0 {
				t.Fatal(exit.Stderr)
			}
			run(t, repo, 0)
		})
	}
}

var addServer = map[string][]string{
	"claude": {"mcp", "add", "--scope", "user", "zotero", "--", "true"},
	"codex":  {"mcp", "add", "zotero", "--", "true"},
}

// Gemini CLI repeats its prompt in its output, and exits without waiting for a
// full pipe to empty.
func TestOutputIsWholeWhenOrchIsSlowToRead(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("All work and no play. ", 10_000)
	plan := strings.Replace(oneBuilder, "max_attempts", "done_when: "+long+", max_attempts", 1)
	repo := newProject(t, modeltest.New(t, greet), "gemini", plan+"sandbox: off") // so that orch is its parent
	repo.In(repo.Home).WriteScript("bin/gemini", fmt.Sprintf(`cat >"$HOME/prompt"
kill -STOP $PPID
trap 'kill -CONT $PPID' EXIT
%q "$@" <"$HOME/prompt"`, orchtest.Need(t, "gemini")))

	run(t, repo, 0)

	wantText(t, "the landed file", repo.Read("src/hello.txt"), "hello")
}
