package mcp_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

// askingPlan has a worker that waits at the gate, and asks a question.
const askingPlan = `
workers:
  - id: paint
    allowed_artifacts: colour
    timeout: 5m
    run: |
      if grep -o -m1 't[e]al' "$ORCH_PROMPT" >colour; then exit; fi
      until test -e "$HOME/gate"; do sleep 0.05; done
      echo '{"type": "blocked", "question": "Which colour?"}' >>"$ORCH_REPORT"
`

// gate holds up a worker that waits for $HOME/gate, until open is called.
func gate(t *testing.T, repo *orchtest.Repo) (open func()) {
	t.Helper()
	path := filepath.Join(repo.Home, "gate")
	t.Cleanup(func() { // a run outlives a test that fails, too
		abort := repo.Command(orchtest.Binary(t, "orch"), "abort")
		if process, err := os.StartProcess(abort.Path, abort.Args, &os.ProcAttr{Dir: abort.Dir, Env: abort.Env}); err == nil {
			_, _ = process.Wait()
		}
	})
	return func() { must(t, os.WriteFile(path, nil, 0o600)) }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type event struct{ Type, Text string }

type news struct {
	Events   []event
	Cursor   int
	TimedOut bool `json:"timed_out"`
	Status   report.Status
}

func (n news) tellsOf(kind, text string) bool {
	return slices.ContainsFunc(n.Events, func(e event) bool { return e.Type == kind && strings.Contains(e.Text, text) })
}

// client keeps one connection, to a server that was started outside the repository.
type client struct {
	*sdk.ClientSession
	t *testing.T
}

func connect(t *testing.T, repo *orchtest.Repo) client {
	t.Helper()
	server := repo.In(repo.Home).Command(orchtest.Binary(t, "orch"), "mcp", "--dir", repo.Dir)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "0"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return client{session, t}
}

func (c client) try(name, arguments string) (text string, failed bool) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	must(c.t, err)
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

func (c client) call(name, arguments string) string {
	c.t.Helper()
	text, failed := c.try(name, arguments)
	if failed {
		c.t.Fatalf("%s %s: %s", name, arguments, text)
	}
	return text
}

func (c client) refuses(name, arguments, want string) {
	c.t.Helper()
	if text, failed := c.try(name, arguments); !failed || !strings.Contains(text, want) {
		c.t.Errorf("%s %s: got %q (error: %t), want an error with %q", name, arguments, text, failed, want)
	}
}

func (c client) wait(arguments string) (n news) {
	c.t.Helper()
	must(c.t, json.Unmarshal([]byte(c.call("wait", arguments)), &n))
	return n
}

func TestWaitTellsOfEachEventOnce(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": askingPlan})
	open, c := gate(t, repo), connect(t, repo)
	c.call("run", `{}`)
	first := c.wait(`{}`)
	if !first.tellsOf("job_started", "paint") || first.Status.Status != "running" {
		t.Fatalf("first news: %+v", first)
	}
	c.refuses("run", `{}`, "held by process")
	c.refuses("land", `{}`, "still running")
	c.refuses("queue", `{"first": "paint"}`, `nothing called "paint" waits`)
	if got := c.call("queue", `{}`); got != `{"entries":[],"ejected":[]}` {
		t.Errorf("the queue, while a worker is at work: %s", got)
	}
	if idle := c.wait(`{"timeout_seconds": 1}`); !idle.TimedOut || len(idle.Events) > 0 || idle.Cursor != first.Cursor {
		t.Errorf("with no news: %+v", idle)
	}
	open()
	if next := c.wait(`{"quiet": true}`); next.tellsOf("job_started", "paint") || !next.tellsOf("blocked", "Which colour?") {
		t.Errorf("next news: %+v", next)
	}
	if all := c.wait(`{"after": 0}`); !all.tellsOf("started", "1 worker") {
		t.Errorf("from the start: %+v", all)
	}
	c.call("abort", `{}`)
	if end := c.wait(`{}`); end.Status.Status != "aborted" {
		t.Errorf("after abort: %+v", end)
	}
}

func TestVerdictsAndTheCommandsOwnJSON(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"plans/note.yaml": `
review: human
workers: [{id: note, run: 'echo "try $ORCH_ATTEMPT" >note', allowed_artifacts: note}]`})
	c := connect(t, repo)
	runUntil := func(want string) {
		t.Helper()
		c.call("run", `{"file": "plans/note.yaml"}`)
		n := c.wait(`{"quiet": true}`)
		for n.Status.Status == "running" {
			n = c.wait(`{"quiet": true}`)
		}
		if string(n.Status.Status) != want {
			t.Fatalf("the run is %s, want %s: %+v", n.Status.Status, want, n)
		}
	}
	if checked := c.call("check_plan", `{"file": "plans/note.yaml"}`); !strings.Contains(checked, "ORCH_ATTEMPT") {
		t.Errorf("the check does not show the command:\n%s", checked)
	}
	runUntil("waiting")
	for _, same := range []struct{ tool, arguments, command string }{
		{"status", `{}`, "status --json"},
		{"review", `{"subject": "note"}`, "review note --json"},
		{"review", `{}`, "review --stat --json"},
	} {
		var want bytes.Buffer
		must(t, json.Compact(&want, []byte(repo.Orch(0, strings.Fields(same.command)...).Stdout)))
		if got := c.call(same.tool, same.arguments); got != want.String() {
			t.Errorf("%s differs from orch %s:\n%s\n%s", same.tool, same.command, got, &want)
		}
	}
	c.call("revise", `{"worker": "note", "text": "--once more"}`)
	runUntil("waiting")
	c.call("review", `{"subject": "note"}`)
	c.call("comment", `{"comments": ["note:1: And again"]}`)
	c.call("wait", `{"quiet": true}`)
	c.call("review", `{"subject": "note"}`)
	c.call("approve", `{}`)
	runUntil("landed")
	runUntil("landed")
	if got := repo.Read("note"); got != "try 3\n" {
		t.Errorf("landed %q, want the revised work", got)
	}
}

func TestMistakesAreToolErrorsThatNameTheFix(t *testing.T) {
	t.Parallel()
	c := connect(t, orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "workers: [{id: a, run: 'true', allowd_artifacts: a}]"}))
	c.refuses("check_plan", `{}`, `did you mean "allowed_artifacts"`)
	c.refuses("run", `{}`, `did you mean "allowed_artifacts"`)
	c.refuses("run", `{"file": "-"}`, "there is no plan at ./-")
	c.refuses("run", `{"noland": true}`, "noland")
	c.refuses("wait", `{}`, "no runs yet")
	c.refuses("wait", `{"timeout_seconds": -1}`, "1 or more")
	c.refuses("answer", `{"worker": "a"}`, "text")
	c.refuses("review", `{"subject": "--html=page"}`, "--html=page")
}
