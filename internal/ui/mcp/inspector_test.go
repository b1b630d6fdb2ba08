package mcp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/test/orchtest"
)

// inspect asks the inspector, which starts a server for this one request and then ends it.
func inspect[T any](t *testing.T, repo *orchtest.Repo, args ...string) (answer T) {
	t.Helper()
	start := []string{orchtest.Need(t, "mcp-inspector"), "--cli", orchtest.Binary(t, "orch"), "mcp", "--connect-timeout", "0", "-e", "GIT_CONFIG_NOSYSTEM=1"}
	exit := repo.Run(orchtest.Need(t, "node"), append(start, args...)...)
	if err := json.Unmarshal([]byte(exit.Stdout), &answer); err != nil || exit.Code != 0 {
		t.Fatalf("inspector %q: exit %d, %v\n%s%s", args, exit.Code, err, exit.Stderr, exit.Stdout)
	}
	return answer
}

func inspectTool[T any](t *testing.T, repo *orchtest.Repo, name, arguments string) T {
	t.Helper()
	return inspect[struct{ StructuredContent T }](t, repo, "--method", "tools/call", "--tool-name", name, "--tool-args-json", arguments).StructuredContent
}

func TestInspectorTakesARunFromStartToLanding(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": askingPlan})
	open := gate(t, repo)

	// With --strict, it also holds the schemas to what other clients can read.
	var names []string
	for _, tool := range inspect[sdk.ListToolsResult](t, repo, "--method", "tools/list", "--strict").Tools {
		names = append(names, tool.Name)
	}
	if want := []string{"abort", "answer", "approve", "check", "check_plan", "comment", "land", "log", "merge", "pick", "queue", "review", "revise", "run", "status", "task", "tell", "wait"}; !slices.Equal(names, want) {
		t.Fatalf("tools are %q, want %q", names, want)
	}

	if started := inspectTool[report.Status](t, repo, "run", `{"no_land": true}`); started.Status != "running" {
		t.Fatalf("the run is %s, want running", started.Status)
	}
	open() // the client and the server that started the run are both gone by now

	asked := inspectTool[news](t, repo, "wait", `{"quiet": true}`)
	if !asked.tellsOf("blocked", "Which colour?") || asked.Status.Workers[0].Question != "Which colour?" {
		t.Fatalf("no question in %+v", asked)
	}
	inspectTool[any](t, repo, "answer", `{"worker": "paint", "text": "teal"}`)
	if _, err := os.Stat(filepath.Join(repo.Dir, "colour")); err == nil {
		t.Fatal("it landed before it was asked to")
	}
	landed := inspectTool[report.Status](t, repo, "land", `{}`)
	if landed.Status != "landed" || landed.Landed != repo.Git("rev-parse", "main") || repo.Read("colour") != "teal\n" {
		t.Fatalf("the answer has not landed: %+v", landed)
	}
}
