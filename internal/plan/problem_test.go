package plan

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// worker is a valid plan of four lines, whose worker takes more keys from line 5.
const worker = "workers:\n  - id: a\n    run: r\n    allowed_artifacts: a\n"

// faults are plans with exactly one problem: its position, and part of its message.
var faults = []struct{ source, at, message string }{
	{"", "1:1", "has no workers"},
	{"- a", "1:1", "expected keys with values"},
	{"tasks: []", "1:1", `did you mean "workers"?`},
	{worker + "valdiate: x", "5:1", `did you mean "validate"?`},
	{worker + "max_steps: 3", "5:1", "belongs under budgets"},
	{worker + "    target: x", "5:5", "belongs at the top level"},
	{worker + "shared: &s [a]", "5:1", `call it "x-shared"`},
	{worker + "    needs: b", "5:5", `did you mean "depends_on"?`},
	{"workers: {id: a, run: r, allowed_artefacts: a}", "1:26", `did you mean "allowed_artifacts"?`},
	{worker + "    Allowed-Artifacts: b", "5:5", "line 4 has set it already"},
	{worker + "    env: {A: 1, a: 2, A: 3}", "5:23", `duplicate key "A"`},
	{"{\n\t\"é\": 1, \"workers\": []}", "2:2", `unknown key "é"`},
	{worker + "---\ngoal: g", "6:1", "a second document"},
	{worker + "goal: caf\xe9", "5:10", "byte 0xE9 is not UTF-8"},

	{worker + "sandbox: requird", "5:10", `did you mean "required"?`},
	{worker + "merge: {history: rebase}", "5:18", "choose from merge, linear"},
	{worker + "agent: claud", "5:8", `did you mean "claude"?`},
	{worker + "agents: {cladue: {model: m}}", "5:10", `did you mean "claude"?`},
	{worker + "agents: {x: {command: c, acp: a}}", "5:10", "both command and acp"},
	{worker + "reviewers: {x: {agent: codex, run: r}}", "5:13", "both agent and run"},
	{worker + "review: [spec, qualty]", "5:16", `did you mean "quality"?`},
	{worker + "review: [spec, none]", "5:9", "turns reviews off"},
	{worker + "final_review: {reviewer: human}", "5:26", "--no-land"},
	{worker + "budgets: {timeout: 30}", "5:20", "write 30s, 30m or 30h"},
	{worker + "budgets: {max_builders: 0}", "5:25", "more than zero"},
	{worker + "budgets: {max_steps: 2.5}", "5:22", "not a whole number"},
	{worker + "budgets: {max_cost_usd: '1,5'}", "5:25", "has a comma"},
	{worker + "budgets: {max_file_size: big}", "5:26", "not a size"},
	{worker + "barrier_rules: {min_success_ratio: 60}", "5:36", "from 0 to 1"},
	{worker + "branch_prefix: my prefix", "5:16", "not a branch name"},
	{worker + "merge: {output_artifacts: .git/hooks/x}", "5:27", "git's or orch's own"},
	{worker + "merge: {regenerate: {paths: go.sum}}", "5:21", "both paths and run"},
	{worker + "guard: {branches: {allowed_artifacts: a}}", "5:19", "needs a match"},
	{worker + "remote: {address: x}", "5:9", "needs git"},

	{"workers: {run: r, allowed_artifacts: a}", "1:10", "needs an id"},
	{"workers: {id: a, allowed_artifacts: a}", "1:10", "nothing to do"},
	{"workers: {id: a, run: r}", "1:10", "needs allowed_artifacts"},
	{"workers: {id: a b/c, run: r, allowed_artifacts: a}", "1:15", `as in "a-b-c"`},
	{"workers: {id: Integration, run: r, allowed_artifacts: a}", "1:15", "merged branch"},
	{worker + "  - {id: A, run: r, allowed_artifacts: b}", "5:10", `taken by "a" on line 2`},
	{worker + "    agent: codex", "2:5", "run and agent, which exclude each other"},
	{worker + "    approval: maybe", "5:15", "neither true nor false"},
	{worker + "    forbidden_artifacts: [b, ../x]", "5:30", `has ".."`},
	{worker + "    forbidden_artifacts: ''", "5:26", "is empty"},
	{worker + "    context: ../secret", "5:14", "leaves the repository"},
	{worker + "    depends_on: A", "5:17", `did you mean "a"?`},
	{worker + "    depends_on: b\n  - {id: b, run: r, allowed_artifacts: b, depends_on: a}", "6:55", "cycle: b -> a -> b"},
	{worker + "    depends_on: b\n  - {id: b, run: r, archetype: validator}", "5:17", "later phase"},
	{worker + "  - {id: b, branch: b, archetype: explorer}", "5:21", "work cannot be a branch"},
	{worker + "  - {id: b, run: r, allowed_artifacts: a/b}\non_overlap: error", "5:40", "may both write a/b"},
	{worker + "    foreach: pkgs/*", "5:14", "matches no tracked path"},
	{worker + "    foreach: [../x]\n    forbidden_artifacts: '{item}'", "6:26", `has ".."`},

	// What YAML would silently read as something else.
	{worker + "    verification: ! grep TODO a", "5:19", "drops a leading !"},
	{worker + "    forbidden_artifacts:\n      - !b", "6:9", "drops a leading !"},
	{worker + "    forbidden_artifacts:\n      - #b", "6:8", "entry is empty"},
	{worker + "    verification:\n      - echo a: b", "6:9", "put the whole text in quotes"},
	{worker + "x-a: &a [*a]", "5:10", "never ends"},

	// What YAML refuses, often with the number of another line.
	{"goal:\u00a0g\n" + worker, "1:6", "no-break space"},
	{"```yaml\n" + worker + "```", "1:1", "Markdown fence"},
	{"{\n  // why\n  \"goal\": \"g\"\n}", "2:3", "has no comments"},
	{worker + "\tgoal: g", "5:1", "spaces, not tabs"},
	{worker + "    goal: fix: it\nagent: codex", "5:14", "reads a colon"},
	{worker + "    goal: [VERIFY] it\nagent: codex", "5:11", "leading ["},
	{worker + "    context: *.go\nagent: codex", "5:14", "put it in quotes"},
	{worker + "    context: *docs\nagent: codex", "5:14", "put it in quotes"},
	{worker + "    context: [a/{item}]\nagent: codex", "5:17", "in quotes"},
	{worker + "    context: [a, !b]\nagent: codex", "5:18", "leading !"},
	{worker + "    context: \"src\\lib\"\nagent: codex", "5:18", "single quotes"},
	{worker + "    goal: \"open\nagent: codex", "5:11", "close the quotation"},
	{worker + "   goal: g\nagent: codex", "5:4", "check the indentation"},
}

func TestFaultsAreNamedAndPlaced(t *testing.T) {
	t.Parallel()
	for _, c := range faults {
		_, err := load(c.source)
		refused, ok := errors.AsType[*Error](err)
		if !ok || len(refused.Problems) != 1 || !strings.HasPrefix(err.Error(), "p.yaml:"+c.at+": ") || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s\ngives: %v\nwant one problem at %s that says %q", c.source, err, c.at, c.message)
		}
	}
}

func TestAllProblemsAtOnce(t *testing.T) {
	t.Parallel()
	_, err := load(worker + "    depends_on: [a, z]\n    timeout: soon\n    colour: red\nsandbox: no thanks\n")
	refused, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatal(err)
	}
	var places []string
	for _, p := range refused.Problems {
		places = append(places, p.Position.String())
	}
	equal(t, "problems", places, []string{"p.yaml:5:18", "p.yaml:5:21", "p.yaml:6:14", "p.yaml:7:5", "p.yaml:8:10"})
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	for more, want := range map[string]string{
		"": "",
		"  - {id: b, run: r, allowed_artifacts: '**/*.go'}":                    `"a" and "b" may both write a/`,
		"  - {id: b, run: r, allowed_artifacts: a, depends_on: a}":             "",
		"  - {id: b, run: r, allowed_artifacts: a, archetype: synthesizer}":    "",
		"  - {id: b, run: r, allowed_artifacts: ., forbidden_artifacts: a}":    "",
		"  - {id: b, run: r, allowed_artifacts: b/x, forbidden_artifacts: b/}": `can write nothing of "b/x"`,
		"  - {id: b, run: r, allowed_artifacts: [PKG/api/]}":                   "pkg/api/v1/x.go only in another letter case",
		"  - {id: b, run: r, allowed_artifacts: '*.MD'}":                       "README.md only in another letter case",
		"  - {id: b, run: r, allowed_artifacts: 'b/, c/'}":                     "is one pattern",
		"  - {id: b, run: 'ls {item}', foreach: [x], allowed_artifacts: b}":    `write "$ORCH_ITEM"`,
		"required_outputs: [README.md, NEWS.md]":                               `"NEWS.md" does not exist`,
		"review: security":                                                     "no worker gets the review",
	} {
		loaded, err := load(worker + more)
		if err != nil {
			t.Fatal(err)
		}
		got, err := loaded.Lint()
		if err != nil || len(got) != min(len(want), 1) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s\nwarns: %q, %v\nwant: %q", more, got, err, want)
		}
	}
}
