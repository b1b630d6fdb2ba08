package typed_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/job/agent/typed"
)

const prompt = `Do the task. When you are done, print
TASK_COMPLETE
and if you are a reviewer
Verdict: PASS
or else:

    {"type": "ready", "summary": "<what you did>"}
    {
      "pass": true,
      "findings": []
    }
+{"type": "failed"}
The script is: echo '{"type":"ready","summary":"mine"}'
`

const full = `{"type": "ready", "summary": "s", "paths": ["p"], "files_touched": ["a"], "verification_run": ["make"], "confidence": 0.5,
	"findings": [{"file": "a", "line": 3, "severity": "minor", "summary": "f"}], "warnings": ["w"],
	"limitations": [{"reason": "r", "affected": "x"}], "dispositions": [{"finding": "f", "applied": false, "reason": "no"}],
	"requiresTestReview": true, "commit_message": "m", "data": {"tasks": [1]}}`

func encode(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestReports(t *testing.T) {
	for text, want := range map[string]string{
		`{"type":"ready"}`: `[{"type":"ready"}]`,
		"Done {really}.\n{\n\n    \"STATUS\": \"Completed\"\n}\nBye":                                   `[{"type":"ready"}]`,
		`{"status":"escalation_needed","reason":"Which?"}`:                                             `[{"type":"blocked","summary":"Which?","question":"Which?"}]`,
		`{"type":"result","status":"pass"}`:                                                            `[{"type":"ready"}]`,
		`{"type":"progress"}` + "\n" + `{"type":"hand-back","paths":"a"}`:                              `[{"type":"progress"},{"type":"handback","paths":["a"]}]`,
		`{"type":"done","filesModified":"a","confidence":"85%"}`:                                       `[{"type":"ready","files_touched":["a"],"confidence":0.85}]`,
		`{"type":"done","confidence":"high","findings":["x",{"path":"a","line":"7-9","message":"y"}]}`: `[{"type":"ready","findings":[{"summary":"x"},{"file":"a","line":7,"summary":"y"}]}]`,
		`{"type":"done","confidence":"NaN","limitations":"no network"}`:                                `[{"type":"ready","limitations":[{"reason":"no network"}]}]`,
		`{"type":"ready","summary":"mine"}`:                                                            `[{"type":"ready","summary":"mine"}]`,

		`{"type":"ready","summ`:                         `null`,
		`It returns {"status":"error"}`:                 `null`,
		"{\"type\":\"pro\n{\"type\":\"ready\"}":         `[{"type":"ready"}]`,
		`{"type":"apple"}`:                              `null`,
		`{"outer":{"type":"ready"}}`:                    `null`,
		`{"type":"done","data":{"type":"failed"},"torn`: `null`,
		prompt: `null`,
		"> " + strings.ReplaceAll(prompt, "\n", "\n> "):                  `null`,
		`I was told to say {"type":"ready","summary":"<what you did>"}.`: `null`,
	} {
		if got := encode(t, typed.NewPrompt(prompt).Reports(text)); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestSignal(t *testing.T) {
	for message, want := range map[string]string{
		"I did it.\nTASK_COMPLETE\n":              "ready",
		"I did it.\r\n  **TASK_COMPLETE**\r\nBye": "ready",
		`TASK_BLOCKED: is it {"a": 1}?`:           `blocked is it {"a": 1}?`,
		"TASK_BLOCKED: which one?":                "blocked which one?",
		"**TASK_BLOCKED:** use `x`":               "blocked use `x`",
		"Done\nTASK_COMPLETE\nTASK_BLOCKED: no":   "blocked no",

		"I will say TASK_COMPLETE when done": "",
		"TASK_COMPLETED soon":                "",
		"TASK_BLOCKED_BY: x":                 "",
		"You said:\n> TASK_COMPLETE":         "",
		prompt:                               "",
		"Hm.\n" + prompt + "Hm.":             "",
	} {
		report, _ := typed.NewPrompt(prompt).Signal(message)
		if got := strings.TrimSpace(string(report.Type) + " " + report.Question); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func TestSchemaDescribesEveryFieldThatIsRead(t *testing.T) {
	source, err := content.Read("", "schemas/report.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("report.json", document) != nil {
		t.Fatalf("the schema is unreadable: %v", err)
	}
	schema := compiler.MustCompile("report.json")

	report := typed.NewPrompt("").Reports(full)[0]
	report.Question = "only blocked has one"
	for field, value := range reflect.ValueOf(report).Fields() {
		if value.IsZero() {
			t.Errorf("%s was not read", field.Name)
		}
	}
	examples, _ := content.Read("", "roles/parts/report.md")
	lines := slices.DeleteFunc(strings.Split(string(examples), "\n"), func(line string) bool { return !strings.HasPrefix(line, "{") })
	if len(lines) == 0 {
		t.Fatal("the brief shows no report")
	}
	for _, text := range append(lines, full, encode(t, report)) {
		instance, _ := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err := schema.Validate(instance); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// Whatever a prompt holds, saying it back says nothing.
func FuzzEchoSaysNothing(f *testing.F) {
	f.Add(prompt)
	f.Add(full)
	f.Add("TASK_COMPLETE")
	f.Add(strings.Repeat("- ", 50_000) + "x")
	f.Add(strings.Repeat(`{"a":`, 20_000))
	f.Fuzz(func(t *testing.T, text string) {
		p := typed.NewPrompt(text)
		_, signalled := p.Signal(text)
		_, failed := p.OwnError(text)
		if signalled || failed || p.Reports(text) != nil || p.Validation(text) != nil || p.Verdict(text) != nil || p.Prose(text) != "" {
			t.Errorf("the echo of %q counted", text)
		}
	})
}
