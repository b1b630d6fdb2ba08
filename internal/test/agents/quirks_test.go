package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

// Left to itself, it would wait for the task, and then answer a second time.
func TestClaudeLeavesNoBackgroundTask(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Turn(r, modeltest.Write("src/hello.txt", "hello\n"), modeltest.Background("true"), modeltest.Say("TASK_COMPLETE"))
	})

	run(t, newProject(t, model, "claude", oneBuilder), 0)

	if requests := model.Requests(); len(requests) != 3 || strings.Contains(requests[2].Text, "running in background") {
		t.Errorf("the model was called %d times, and last told:\n%s", len(requests), requests[len(requests)-1].Text)
	}
}

func TestGeminiKeepsTheBriefThePoliciesAndTheVariables(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Turn(r, modeltest.Shell(`echo "[$ORCH_WORKER_ID $FROM_PLAN $FROM_USER $FROM_CI]"`), modeltest.Shell("rev README.md"), modeltest.Say("TASK_COMPLETE"))
	})
	repo := newProject(t, model, "gemini", `
review: none
workers:
  - {id: w, run: touch w, allowed_artifacts: w}
  - {id: try, archetype: validator, goal: "Look for (@README) and mail a@b", env: {FROM_PLAN: plan}, max_attempts: 1}
`)
	home := repo.In(repo.Home)
	home.Write(orchtest.Files{
		".gemini/policies/mine.toml": "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"rev\"\ndecision = \"deny\"\npriority = 100\n",
		".gemini/settings.json":      strings.Replace(home.Read(".gemini/settings.json"), `"security": {`, `"security": {"environmentVariableRedaction": {"allowed": ["FROM_USER"]}, `, 1),
	})
	repo.Env = append(repo.Env, "GITHUB_SHA=abc", "FROM_USER=user", "FROM_CI=withheld")

	run(t, repo, 0)

	told := model.Requests()[2].Text
	wantText(t, "what the model was told", told, "Look for (@README) and mail a@b", "[try plan user ]", "denied by policy")
	if strings.Contains(told, "A project.") {
		t.Error("@README attached a file")
	}
}

func TestCodexWithoutUserNamespacesIsPassedOver(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, greet)
	repo := newProject(t, model, "codex", oneBuilder)
	repo.In(repo.Home).WriteScript("bin/bwrap", fmt.Sprintf(`case $1 in --help | --version) exec %q "$1" ;; esac
echo 'bwrap: No permissions to create a new namespace' >&2; exit 1`, orchtest.Need(t, "bwrap")))

	wantText(t, "the error", repo.Orch(2, "phase", "run").Stderr, "its sandbox fails here", "danger-full-access")
	model.Equip(t, repo, "claude")
	wantText(t, "the diagnosis", repo.Orch(2, "doctor").Stdout, "agent codex cannot run a command")
	repo.Orch(0, "phase", "run", "--executor", "auto")

	wantText(t, "delegation.json", repo.Read(".orch/runs/latest/delegation.json"), `"executor": "claude"`)
}

// The app server reads neither CODEX_API_KEY nor the flags of `codex exec`.
func TestCodexKeepsItsKeyAndItsFlags(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Turn(r, modeltest.Shell("mkdir src; touch src/a"), modeltest.Say("TASK_COMPLETE"))
	})
	repo := newProject(t, model, "codex", oneBuilder)
	home := repo.In(repo.Home)
	config := strings.Replace(home.Read(".codex/config.toml"), `env_key = "SCRIPTED_API_KEY"`, "requires_openai_auth = true", 1)
	home.Write(orchtest.Files{".codex/config.toml": config})
	repo.Env = append(repo.Env, "CODEX_API_KEY=from-the-variable")
	withArgs := func(args string) {
		repo.Commit("Tune", orchtest.Files{"orch.yaml": "agent: codex\nagents: {codex: {model: overruled, args: [" + args + "]}}" + oneBuilder})
	}

	withArgs("--profile, work")
	wantText(t, "the error", repo.Orch(2, "phase", "run").Stderr, "--profile", "-c KEY=VALUE")
	withArgs("-m, gpt-5.4, --sandbox=danger-full-access, --skip-git-repo-check")
	run(t, repo, 0)

	first := model.Requests()[0]
	if first.Model != "gpt-5.4" || first.Bearer != "from-the-variable" {
		t.Errorf("it asked for %s with the key %q", first.Model, first.Bearer)
	}
	wantText(t, "the first request", first.Text, "`sandbox_mode` is `danger-full-access`")
	if _, err := os.Stat(filepath.Join(repo.Home, ".codex/auth.json")); err == nil {
		t.Error("the key was stored")
	}
	if now := home.Read(".codex/config.toml"); now != config {
		t.Errorf("the user's settings have become:\n%s", now)
	}
}
