package agents_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

// acp is Gemini CLI, driven through the Agent Client Protocol.
const acp = "acp"

const oneBuilder = `
review: none
workers: [{id: w, goal: Write the greeting, allowed_artifacts: src/, max_attempts: 1}]
`

var builtins = []string{"claude", "codex", "gemini"}

// newProject is a repository whose plan the agent is to carry out.
func newProject(t *testing.T, model *modeltest.Server, agent, plan string) *orchtest.Repo {
	t.Helper()
	repo := orchtest.NewRepo(t, orchtest.Files{
		"README.md": "A project.\n",
		"orch.yaml": "agent: " + agent + "\nagents: {acp: {acp: gemini --acp}}" + plan,
	})
	model.Equip(t, repo, strings.Replace(agent, acp, "gemini", 1))
	return repo
}

type status struct {
	Notes   []string
	Workers []struct {
		Status, Reason, Detail, Branch string
		Attempts                       int
		Messages                       []struct {
			Text      string
			Delivered bool
		}
	}
	Usage struct {
		Input  int64    `json:"input_tokens"`
		Output int64    `json:"output_tokens"`
		Cost   *float64 `json:"cost_usd"`
	}
}

func run(t *testing.T, repo *orchtest.Repo, exit int) status {
	t.Helper()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(logs(repo))
		}
	})
	var s status
	if err := json.Unmarshal([]byte(repo.Orch(exit, "phase", "run", "--json").Stdout), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func wantText(t *testing.T, what, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", what, want, got)
		}
	}
}

// logs is all that the repository's workers have printed.
func logs(repo *orchtest.Repo) string {
	var all strings.Builder
	paths, _ := filepath.Glob(filepath.Join(repo.Dir, ".git/orch/runs/*/logs/*"))
	for _, path := range paths {
		log, _ := os.ReadFile(path)
		all.WriteString(filepath.Base(path) + ":\n" + string(log))
	}
	return all.String()
}
