package plan

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

func tracked() ([]string, error) {
	return []string{"README.md", "pkg/[id]/page.go", "pkg/a b/x.go", "pkg/a-b/x.go", "pkg/api/v1/x.go", "pkg/doc.go"}, nil
}

func load(source string) (*Loaded, error) {
	return Load(LoadOptions{File: "p.yaml", Source: []byte(source), Tracked: tracked})
}

func mustLoad(t testing.TB, source string) *Plan {
	t.Helper()
	loaded, err := load(source)
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, source)
	}
	checkRoundTrip(t, loaded.Plan)
	return loaded.Plan
}

func asJSON(t testing.TB, p *Plan) string {
	t.Helper()
	var out strings.Builder
	if err := p.WriteJSON(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// checkRoundTrip holds `plan show` to its word: what it prints is the same plan.
func checkRoundTrip(t testing.TB, p *Plan) {
	t.Helper()
	var asYAML strings.Builder
	if err := p.WriteYAML(&asYAML); err != nil {
		t.Fatal(err)
	}
	want := asJSON(t, p)
	for _, shown := range []string{want, asYAML.String()} {
		again, err := load(shown)
		if err != nil {
			t.Fatalf("%v\nin\n%s", err, shown)
		}
		if got := asJSON(t, again.Plan); got != want {
			t.Fatalf("loaded again, the plan is\n%s\nnot\n%s", got, shown)
		}
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

const ordinary = `goal: Café 🚀
validate: [make test]
sandbox: "off"
budgets:
  max_steps: 200
  timeout: 1h30m
  max_file_size: 2000000
barrier_rules:
  min_success_ratio: 0.5
merge:
  policy: consensus_then_gaps
workers:
  - id: "1.1"
    run: |
      a
      b
    allowed_artifacts: [a/]
    allow_empty: true
    env: {My_Port: "010"}
  - id: "1.10"
    run: "true"
    allowed_artifacts: [a/]
    allow_empty: true
    depends_on: ["1.1"]
`

func inUTF16(text string, high, low int) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		out = append(out, byte(unit>>high), byte(unit>>low))
	}
	return string(out)
}

func TestOrdinaryFormsReadAlike(t *testing.T) {
	t.Parallel()
	p := mustLoad(t, ordinary)
	want := asJSON(t, p)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(ordinary) }
	for name, source := range map[string]string{
		"CRLF":             with("\n", "\r\n"),
		"CR":               with("\n", "\r"),
		"BOM":              "\uFEFF" + ordinary,
		"UTF-16LE":         inUTF16(with("\n", "\r\n"), 0, 8),
		"UTF-16BE":         inUTF16(ordinary, 8, 0),
		"markers":          "# a plan\n---\n" + ordinary + "...\n---\n# the end\n",
		"no last newline":  strings.TrimSpace(ordinary),
		"unquoted":         with(`"`, ""),
		"lists of one":     with("[", "", "]", ""),
		"key spellings":    with("max_steps", "maxSteps", "allowed_artifacts", "Allowed-Artifacts", "workers", "WORKERS"),
		"value spellings":  with("consensus_then_gaps", "Consensus-Then-Gaps", "empty: true", "empty: Yes", `"off"`, "false"),
		"quantities":       with("1h30m", "90 Minutes", "2000000", "2 MB", "0.5", "50%", "steps: 200", `steps: "200"`),
		"keys without":     ordinary + "design:\nreview: ~\nworktrees:\n",
		"editor keys":      "$schema: plan.schema.json\n" + ordinary,
		"JSON with tabs":   strings.ReplaceAll(want, "  ", "\t"),
		"JSON from Python": strings.NewReplacer("🚀", `\ud83d\ude80`, "é", `\u00e9`, "/", `\/`).Replace(want),
		"anchors": "x-paths: &paths [a/]\nx-base: &base {allowed_artifacts: [*paths], allow-empty: true, run: other}\n" +
			with("    allowed_artifacts: [a/]\n    allow_empty: true\n", "    <<: *base\n"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			equal(t, "plan", asJSON(t, mustLoad(t, source)), want)
		})
	}
	equal(t, "env", p.Workers[0].Env, map[string]string{"My_Port": "010"})
	equal(t, "order", p.MergeOrder(), []string{"1.1", "1.10"})
}

func TestDefaultsAndInheritance(t *testing.T) {
	t.Parallel()
	p := mustLoad(t, `
forbidden_artifacts: go.mod
required_outputs: [NEWS.md, docs/api.md]
workers:
  - {id: agent, goal: g, allowed_artifacts: a, forbidden_artifacts: a/gen}
  - {id: command, run: r, allowed_artifacts: b, timeout: 5s}
  - {id: news, archetype: synthesizer, goal: g, agent: codex, allowed_artifacts: NEWS.md}
  - {id: check, goal: "[VERIFY] it works"}
`)
	equal(t, "budgets", fmt.Sprint(p.Budgets), "{3 5 1 2 500 30m 100000000 0}")
	equal(t, "barrier", p.BarrierRules, BarrierRules{FailureDegrade, 0.6})
	var got []string
	for _, w := range p.Workers {
		got = append(got, fmt.Sprintf("%s %q %d %s %v %v", w.Archetype, w.Agent, w.MaxAttempts, w.Timeout, w.Review, w.ForbiddenArtifacts))
	}
	equal(t, "workers", got, []string{
		`builder "auto" 3 30m [spec quality] [a/gen go.mod .orch/ /NEWS.md docs/api.md]`,
		`builder "" 1 5s [] [go.mod .orch/ /NEWS.md docs/api.md]`,
		`synthesizer "codex" 3 30m [spec quality] [go.mod .orch/]`,
		`validator "auto" 3 30m [] [go.mod .orch/ /NEWS.md docs/api.md]`,
	})
}

func TestWhoIsReviewed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ plan, worker, want string }{
		{"", "run: r, review_required: true", "spec quality"},
		{"", "goal: g, review_required: false", ""},
		{"", "goal: g, review: none", ""},
		{"", "goal: g, review: []", ""},
		{"", "run: r, review: Integration_Test", "integration-test"},
		{"review: none", "goal: g", ""},
		{"review: false", "goal: g, review: code", "code"},
		{"review: [spec, human]", "branch: b", "human"},
		{"review: [spec, lint]", "run: r", "lint"},
		{"review: [spec, lint, human]", "run: r, review_required: no", "human"},
		{"review: human", "goal: g, archetype: explorer", ""},
	} {
		w := mustLoad(t, fmt.Sprintf("%s\nreviewers: {lint: {run: r}}\nworkers: {id: w, allowed_artifacts: a, %s}", c.plan, c.worker)).Workers[0]
		equal(t, c.plan+" / "+c.worker, strings.Join(w.Review, " "), c.want)
		equal(t, "review_required", w.ReviewRequired, c.want != "")
	}
}

func writeFiles(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLayers(t *testing.T) {
	root := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(root, "xdg"))
	writeFiles(t, root, map[string]string{
		"xdg/orch/config.yaml": "{forbidden_artifacts: u, validate: u, budgets: {max_steps: 1, max_depth: 1, timeout: 1s, max_builders: 1}, agents: {claude: {model: u, env: {A: u, B: u}}}}",
		ConfigFile:             "{forbidden_artifacts: r, validate: r, budgets: {max_steps: 2, max_depth: 2}, agents: {claude: {env: {B: r}}}, worktrees: {root: ../pool}}",
		"plans/p.yaml":         "{forbidden_artifacts: p, target: p, budgets: {max_steps: 3, max_builders: 3}, workers: {id: w, goal: g, agent: codex, allowed_artifacts: a}}",
	})
	if err := os.Symlink("plans/p.yaml", filepath.Join(root, DefaultFile)); err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(LoadOptions{Root: root, Jobs: 7, Executor: "claude", WorkerAdapter: "generic-prompt"})
	if err != nil {
		t.Fatal(err)
	}
	p := loaded.Plan
	equal(t, "budgets", fmt.Sprint(p.Budgets), "{7 7 1 2 3 1s 100000000 0}")
	equal(t, "validate", p.Validate, []string{"r"})
	equal(t, "agents", p.Agents["claude"], Agent{Model: "u", Env: map[string]string{"A": "u", "B": "r"}})
	equal(t, "flags", []string{p.Target, p.Workers[0].Agent, p.WorkerAdapter}, []string{"p", "claude", AdapterGeneric})
	equal(t, "forbidden", p.Workers[0].ForbiddenArtifacts, []string{"u", "r", "p", ".orch/", "/orch.yaml", "/plans/p.yaml"})
	equal(t, "root", p.Worktrees.Root, filepath.Join(filepath.Dir(root), "pool"))
}

func TestParseConfig(t *testing.T) {
	t.Parallel()
	p, err := ParseConfig("c.yaml", []byte("agent: defined-elsewhere\nguard: {branches: {match: 'bot/**', allowed-artifacts: src/}}"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "guard", p.Guard.Branches, []GuardBranch{{Match: "bot/**", AllowedArtifacts: []string{"src/"}}})
	if _, err := ParseConfig("c.yaml", []byte("# nothing yet\n")); err != nil {
		t.Error(err)
	}
	_, err = ParseConfig("c.yaml", []byte("\ngoal: g"))
	equal(t, "error", fmt.Sprint(err), "c.yaml:2:1: goal belongs in a plan, not in a config file")
}

func TestForeach(t *testing.T) {
	t.Parallel()
	p := mustLoad(t, `
workers:
  - {id: last, run: r, allowed_artifacts: z, depends_on: [dir, list]}
  - id: dir
    foreach: ./pkg/*/
    goal: Tidy {item}.
    allowed_artifacts: {item}
  - {id: list, foreach: ["cmd/*"], run: r, allowed_artifacts: "{item}/doc.go", env: {A: b}}
  - {id: any, foreach: "pkg/{doc.go,api}", archetype: explorer, run: r}
`)
	var got []string
	for _, w := range p.Workers[1:] {
		got = append(got, fmt.Sprintf("%s|%s|%v|%v", w.ID, w.Goal, w.AllowedArtifacts, w.Env))
	}
	equal(t, "workers", got, []string{
		"dir-pkg-id-7c3703d3|Tidy pkg/[id].|[pkg/[[]id]]|map[ORCH_ITEM:pkg/[id]]",
		"dir-pkg-a-b-d90b0904|Tidy pkg/a b.|[pkg/a b]|map[ORCH_ITEM:pkg/a b]",
		"dir-pkg-a-b|Tidy pkg/a-b.|[pkg/a-b]|map[ORCH_ITEM:pkg/a-b]",
		"dir-pkg-api|Tidy pkg/api.|[pkg/api]|map[ORCH_ITEM:pkg/api]",
		"list-cmd-d3c53c6c||[cmd/*/doc.go]|map[A:b ORCH_ITEM:cmd/*]",
		"any-pkg-api||[]|map[ORCH_ITEM:pkg/api]",
		"any-pkg-doc-go||[]|map[ORCH_ITEM:pkg/doc.go]",
	})
	equal(t, "depends_on", len(p.Workers[0].DependsOn), 5)
	equal(t, "last in merge order", p.MergeOrder()[7], "last")
}

func TestForeachIDDependsOnItsItem(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("directory/", 5)
	for _, pair := range [][2]string{{long + "a", long + "b"}, {"C++", "C"}, {"a b", "a-b"}, {".env", "env"}} {
		const source = "workers: [{id: f, run: r, allowed_artifacts: a, foreach: [%s]}]"
		both := mustLoad(t, fmt.Sprintf(source, pair[0]+", "+pair[1]))
		for i, item := range pair {
			equal(t, item, mustLoad(t, fmt.Sprintf(source, item)).Workers[0].ID, both.Workers[i].ID)
		}
	}
}

func TestLiteralMatchesOnlyItsPath(t *testing.T) {
	t.Parallel()
	paths := []string{"a/[id]", "a/i", "a/*", "a/?", "a/{i,j}", "!a", "~a", "c:x", "a/]"}
	for _, path := range paths {
		pattern := scope.CompileValid([]string{Literal(path)})
		matches := slices.DeleteFunc(slices.Clone(paths), func(other string) bool { return len(pattern) == 0 || !pattern[0].Match(other) })
		equal(t, Literal(path), matches, []string{path})
	}
}

func TestRedacted(t *testing.T) {
	t.Parallel()
	const source = "{agents: {codex: {env: {A: %s}}}, workers: {id: w, run: r, allowed_artifacts: a, env: {B: %[1]s}}}"
	p := mustLoad(t, fmt.Sprintf(source, "hunter2"))
	before, redacted := asJSON(t, p), p.Redacted()
	if shown := asJSON(t, redacted); strings.Contains(shown, "hunter2") || shown == asJSON(t, mustLoad(t, fmt.Sprintf(source, "other")).Redacted()) {
		t.Errorf("the values must be hidden, and their change must show:\n%s", shown)
	}
	redacted.Workers[0].AllowedArtifacts[0] = "changed"
	equal(t, "the original", asJSON(t, p), before)
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(ordinary))
	f.Add([]byte(everyKey))
	f.Add([]byte(`{"workers": [{"id": "a", "foreach": "pkg/*", "goal": "{item}", "allowed_artifacts": "{item}"}], "on_overlap": "serialize"}`))
	f.Add([]byte("x-a: &a {run: r, allowed_artifacts: &p [a, b]}\nworkers: [{<<: *a, id: x}, {<<: [*a], id: y, context: [*p]}]"))
	for _, c := range faults {
		f.Add([]byte(c.source))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = ParseConfig("c.json", data)
		loaded, err := load(string(data))
		if err != nil {
			if refused, ok := errors.AsType[*Error](err); !ok || refused.Problems[0].Line < 1 || refused.Problems[0].Column < 1 {
				t.Fatalf("an error without a position: %v", err)
			}
			return
		}
		checkRoundTrip(t, loaded.Plan)
		var out bytes.Buffer
		if err := Describe(&out, loaded, true); err != nil || bytes.ContainsRune(out.Bytes(), '\x1b') {
			t.Fatalf("Describe: %v: %q", err, out.String())
		}
	})
}
