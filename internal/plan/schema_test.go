package plan

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

var update = flag.Bool("update", false, "write the plan's schema afresh")

const (
	schemaFile = "../../content/schemas/plan.schema.json"
	manualFile = "../../docs/plan.md"
)

const everyKey = `goal: g
design: d
constraints: c
target: main
forbidden_artifacts: [f]
required_outputs: [NEWS.md]
validate: v
flaky: v
agent: own
agents: {own: {command: c}, peer: {acp: a}, claude: {model: m, args: [-v], env: {A: 1}}}
sandbox: required
writable: ~/.tool
review: [spec, lint]
reviewers: {lint: {run: r}, spec: {agent: peer}}
guard: {protect: main, branches: [{match: "bot/**", allowed_artifacts: a, forbidden_artifacts: b}]}
budgets: {max_builders: 1, max_subagents: 2, max_depth: 3, max_steps: 4, timeout: 5m, max_file_size: 6MiB, max_cost_usd: 7.5}
barrier_rules: {on_failure: retry, min_success_ratio: 1}
merge: {policy: controller_adjudication, agent: peer, history: linear, output_artifacts: r.md, regenerate: [{paths: go.sum, run: r}]}
final_review: {reviewer: [code, claude]}
on_overlap: serialize
branch_prefix: bots/orch
worktrees: {root: /pool, setup: s, teardown: t, copy: .env, keep: node_modules/, sparse: src}
notify: n
land: pr
remote: {address: a, namespace: n, task_queue: q, git: origin}
workers:
  - {id: a, archetype: explorer, goal: g, reads: v1, settings_from: v0, context: "a.go:1-5", done_when: d, acceptance_criteria: c, required_mcp: m}
  - {id: 1.10, foreach: [x, y], run: r, allowed_artifacts: a, verification: v, depends_on: a, env: {B: b}, commit_prefix: "fix:"}
  - {id: c, branch: b, allowed_artifacts: a, max_attempts: 2, allow_empty: true, approval: true, timeout: 1s, review: human}
`

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        any                `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterns    map[string]bool    `json:"patternProperties,omitempty"`
	Additional  any                `json:"additionalProperties,omitempty"`
}

// manual maps each key, as a dotted path, to what the manual says of it.
type manual map[string]string

func readManual(t *testing.T) (manual, string) {
	t.Helper()
	page, err := os.ReadFile(manualFile)
	if err != nil {
		t.Fatal(err)
	}
	meanings := manual{}
	row := regexp.MustCompile("(?m)^\\| `([a-z_.*]+)` \\|(.*)\\| (.*) \\|$")
	link := regexp.MustCompile(`\[([^]]+)\]\(([^)]+)\)`)
	planKeys, workerKeys, _ := strings.Cut(string(page), "## Worker keys")
	for prefix, table := range map[string]string{"": planKeys, "workers.*.": workerKeys} {
		for _, cells := range row.FindAllStringSubmatch(table, -1) {
			meaning := link.ReplaceAllString(strings.ReplaceAll(cells[3], "](#", "](plan.md#"), "$1 (docs/$2)")
			if fallback := strings.TrimSpace(cells[2]); fallback != "" {
				meaning += " Default: " + fallback + "."
			}
			meanings[prefix+cells[1]] = meaning
		}
	}
	return meanings, string(page)
}

// schemaOf describes a type, and takes the keys that it meets out of the manual.
func (m manual) schemaOf(t *testing.T, of reflect.Type, path, rule string) *schema {
	t.Helper()
	switch {
	case of.Kind() == reflect.Struct:
		s := &schema{Type: "object", Properties: map[string]*schema{}, Patterns: map[string]bool{`^(x-|\$schema$)`: true}, Additional: false}
		for _, k := range keysOf(of) {
			field := of.FieldByIndex(k.index).Type
			s.Properties[k.name] = m.schemaOf(t, field, path+k.name+".", k.rule)
			if s.Properties[k.name].Description = m[path+k.name]; m[path+k.name] == "" && field.Kind() != reflect.Struct {
				t.Errorf("%s does not explain %s", manualFile, path+k.name)
			}
			delete(m, path+k.name)
		}
		if of == reflect.TypeFor[draft]() {
			s.Required = []string{"id"}
		}
		return s
	case of.Kind() == reflect.Map:
		return &schema{Type: "object", Additional: m.schemaOf(t, of.Elem(), path+"*.", "")}
	case of.Kind() == reflect.Slice && of.Elem().Kind() == reflect.String:
		return &schema{Type: []string{"array", "string"}, Items: m.schemaOf(t, of.Elem(), path, rule)}
	case of.Kind() == reflect.Slice:
		return &schema{Type: "array", Items: m.schemaOf(t, of.Elem(), path+"*.", rule)}
	case choices[rule] != nil:
		return &schema{Enum: choices[rule]}
	case of == reflect.TypeFor[Duration]():
		return &schema{Type: "string"}
	case of.Kind() == reflect.Bool:
		return &schema{Type: "boolean"}
	case of.Kind() == reflect.Int:
		return &schema{Type: "integer"}
	case of.Kind() == reflect.String:
		return &schema{Type: []string{"string", "number", "boolean"}}
	}
	return &schema{Type: []string{"number", "string"}}
}

// The schema is made from the types and the manual, so the three cannot drift apart.
func TestSchemaIsCurrent(t *testing.T) {
	t.Parallel()
	meanings, _ := readManual(t)
	s := meanings.schemaOf(t, reflect.TypeFor[document](), "", "")
	s.Dialect, s.Title = "https://json-schema.org/draft/2020-12/schema", "orch plan or configuration"
	equal(t, "keys that only the manual knows", meanings, manual{})

	want, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = regexp.MustCompile(`\[\n[^][{}]*\]|\{\n[^\n]*\n *\}`).ReplaceAllFunc(append(want, '\n'), func(short []byte) []byte {
		return bytes.Join(bytes.Fields(short), []byte(" "))
	})
	if *update {
		if err := os.WriteFile(schemaFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(schemaFile); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is out of date: run go test ./internal/plan -run SchemaIsCurrent -update", schemaFile)
	}
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	t.Parallel()
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(source string) error {
		var value any
		if err := yaml.Unmarshal([]byte(source), &value); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
	valid := []string{worker, ordinary, everyKey}
	_, page := readManual(t)
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if !strings.Contains(block[1], "workers:") { // a configuration
			block[1] += worker
		}
		valid = append(valid, block[1])
	}
	for _, source := range valid {
		for _, form := range []string{source, asJSON(t, mustLoad(t, source))} {
			if err := validate(form); err != nil {
				t.Errorf("%v\nin\n%s", err, form)
			}
		}
	}
	for _, fault := range []string{"    colour: red", "sandbox: maybe", "budgets: {timeout: 30}"} {
		if validate(worker+fault) == nil {
			t.Errorf("the schema accepts %q", fault)
		}
	}
}
