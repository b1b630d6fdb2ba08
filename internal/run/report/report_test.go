package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/internal/text"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

const everyEnding = `goal: Try every ending
validate: ['test ! -e broken']
barrier_rules: {min_success_ratio: 0.1}
agents:
  payer: {command: 'echo paid >paid; cat ready.json >>"$ORCH_REPORT"'}
reviewers:
  fussy: {run: 'echo too long; exit 1'}
workers:
  - {id: good, agent: payer, goal: Pay, review: none, allowed_artifacts: [paid], verification: test -e paid}
  - {id: left, run: echo l >shared, allowed_artifacts: [shared]}
  - {id: right, run: echo r >shared, allowed_artifacts: [shared]}
  - {id: rogue, run: echo x >go.mod, allowed_artifacts: ['**'], forbidden_artifacts: [go.mod]}
  - {id: after, goal: Follow up, run: 'true', allowed_artifacts: [a], depends_on: [rogue]}
  - {id: red, run: echo x >red, allowed_artifacts: [red], verification: 'echo want 1, got 2; exit 7'}
  - {id: breaker, run: echo x >broken, allowed_artifacts: [broken]}
  - {id: wordy, run: echo x >wordy, allowed_artifacts: [wordy], review: [fussy]}
`

const ready = `{"type": "handback", "summary": "Update the changelog", "paths": ["CHANGELOG"]}
{"type": "ready", "summary": "Paid", "confidence": 0.75, "files_touched": ["unpaid"], "limitations": [{"reason": "no bank", "affected": "refunds"}]}
`

func wantAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("missing %q in:\n%s", want, got)
		}
	}
}

func conforms(t *testing.T, schema, document string) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiled, err := compiler.Compile(filepath.Join(orchtest.Root(), "content", "schemas", schema+".schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	if err == nil {
		err = compiled.Validate(value)
	}
	if err != nil {
		t.Errorf("%v in:\n%s", err, document)
	}
}

func headings(markdown string) []string {
	return slices.DeleteFunc(strings.Split(markdown, "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "# ") && !strings.HasPrefix(line, "## ")
	})
}

func followsTemplate(t *testing.T, template, document string) {
	t.Helper()
	source, err := content.Read("", "templates/"+template)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := headings(document), headings(string(source)); !slices.Equal(got, want) {
		t.Errorf("headings are %q, want %q", got, want)
	}
}

func TestReportsOfARealRun(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": everyEnding, "ready.json": ready, "shared": "base\n"})
	base := r.Git("rev-parse", "HEAD")
	exit := r.Orch(3, "phase", "run", "--json")
	conforms(t, "status", exit.Stdout)
	var status report.Status
	if err := json.Unmarshal([]byte(exit.Stdout), &status); err != nil {
		t.Fatal(err)
	}
	tree := r.Git("rev-parse", "HEAD^{tree}")
	if status.Base != base || status.Landed != r.Git("rev-parse", "HEAD") || len(status.Validation) != 1 || status.Validation[0].Tree != tree {
		t.Errorf("the status does not describe the landing:\n%s", exit.Stdout)
	}
	wantAll(t, exit.Stderr, "good: leaves undone: Update the changelog", "rogue: failed (scope)", "after: skipped", "build phase: ", "landed on main")
	wantAll(t, r.Orch(0, "status").Stdout,
		"landed on main: 2 of 8 workers passed", "2 files changed", "✓ good  paid", "✓ test ! -e broken", "on tree "+tree[:7],
		"want 1, got 2", "good could not verify: no bank (affects refunds)", "orch review rogue")

	latest := r.In(filepath.Join(r.Dir, ".orch", "runs", "latest"))
	conforms(t, "delegation", latest.Read("delegation.json"))
	followsTemplate(t, "task_state.md", latest.Read("task_state.md"))
	wantAll(t, latest.Read("task_state.md"), "| rogue | builder | `orch/"+status.RunID+"/rogue` | failed | 1 | scope: ", "good left this undone: Update the changelog")
	mergeReport := latest.Read("merge-report.md")
	followsTemplate(t, "worker-merge-report.md", mergeReport)
	wantAll(t, mergeReport,
		"| good | passed | 0.75 | Paid |", "| left | passed |  |  |", "| `go.mod` | forbidden | `go.mod` |",
		"| left | · | **1 conflict** |", "| `shared` | left, right | right conflicted with left (content) |",
		"| `test ! -e broken` | `"+tree[:7]+"` | 0 |", "| 7 |", "after is not done (skipped, dependency): Follow up", "breaker was refused",
		"Changed, but not in its `files_touched`: `paid`", "No final review was asked for.")
	packets, _ := filepath.Glob(filepath.Join(latest.Dir, "reviews", "*.md"))
	if len(packets) != 1 {
		t.Fatalf("review packets: %q", packets)
	}
	packet := latest.Read("reviews/" + filepath.Base(packets[0]))
	followsTemplate(t, "worker-review-packet.md", packet)
	wantAll(t, packet, "- reviewer: fussy\n- worker_plan_run_id: "+status.RunID, "too long", "- status: BLOCK\n- confidence:\n")
	if dirty := r.Git("status", "--porcelain"); dirty != "" {
		t.Errorf("git sees the reports:\n%s", dirty)
	}

	if err := os.RemoveAll(filepath.Join(r.Dir, ".orch")); err != nil {
		t.Fatal(err)
	}
	r.Orch(0, "report")
	if again := latest.Read("merge-report.md"); again != mergeReport {
		t.Errorf("the journal gives another report:\n%s", again)
	}
}

// replay makes a run of n workers, and applies to it what script says.
func replay(t *testing.T, n int, script func(id string, i int) []schedule.Fact) (run *store.Run, eventLines string) {
	t.Helper()
	p := &plan.Plan{Target: "main", BranchPrefix: "orch"}
	facts := []schedule.Fact{schedule.Started{Run: "r", Plan: p}}
	for i := range n {
		id := fmt.Sprint("w", i)
		p.Workers = append(p.Workers, plan.Worker{ID: id, Archetype: "builder"})
		facts = append(facts, schedule.JobStarted{ID: job.ID(id), Kind: job.Work, Worker: id, Attempt: 1})
		facts = append(facts, script(id, i)...)
	}
	run = store.Store{Dir: t.TempDir(), Root: t.TempDir()}.New("r")
	for _, fact := range facts {
		event := schedule.Event{Time: time.Unix(1, 0), Fact: fact}
		if err := run.Apply(event); err != nil {
			t.Fatal(err)
		}
		eventLines += report.EventLine(run.State, event) + "\n"
	}
	return run, eventLines
}

// saying has workers pass, fail and ask in turn, with s wherever they may put text.
func saying(s string) func(string, int) []schedule.Fact {
	return func(id string, i int) []schedule.Fact {
		said := job.Report{
			Type: job.ReportHandback, Summary: s, Paths: []string{s}, Warnings: []string{s}, FilesTouched: []string{s + "2"},
			Findings: []job.Finding{{File: s, Line: 1, Severity: s, Summary: s}}, Limitations: []job.Limitation{{Reason: s, Affected: s}},
			Dispositions: []job.Disposition{{Finding: s, Reason: s}},
		}
		result := job.Result{
			Outcome: job.Passed, Report: said, Files: []job.FileChange{{Path: s}}, Notes: []string{s},
			Checks: []job.CheckResult{{Command: s, Output: s}}, Usage: job.Usage{InputTokens: 100, OutputTokens: 10, CostUSD: new(0.25)},
		}
		return []schedule.Fact{schedule.Reported{Job: job.ID(id), Report: said}, schedule.JobFinished{Job: job.ID(id), Result: result}, []schedule.Fact{
			schedule.Passed{Worker: id},
			schedule.Refused{Worker: id, Reason: job.ReasonScope, Detail: s + "\n" + s, Violations: []job.Violation{{Path: s, Rule: "forbidden", Pattern: s}}},
			schedule.Blocked{Worker: id, Reason: job.ReasonQuestion, Detail: s + "\n" + s},
		}[i%3]}
	}
}

func summary(t *testing.T, run *store.Run) string {
	t.Helper()
	var out strings.Builder
	if err := report.Summary(&out, run); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// structure renders a run's Markdown as GitHub would, and returns its tags.
func structure(t *testing.T, run *store.Run) []string {
	t.Helper()
	if err := report.Write(run); err != nil {
		t.Fatal(err)
	}
	var tags []string
	for name, template := range map[string]string{"task_state.md": "task_state.md", "merge-report.md": "worker-merge-report.md"} {
		source, err := os.ReadFile(filepath.Join(run.ReportDir(), name))
		if err != nil {
			t.Fatal(err)
		}
		followsTemplate(t, template, string(source))
		var page bytes.Buffer
		markdown := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough), goldmark.WithRendererOptions(html.WithUnsafe()))
		if err := markdown.Convert(source, &page); err != nil {
			t.Fatal(err)
		}
		for _, piece := range strings.Split(page.String(), "<")[1:] {
			if tag, _, _ := strings.Cut(piece, ">"); strings.Trim(tag, "/") != "code" {
				tags = append(tags, tag)
			}
		}
	}
	slices.Sort(tags)
	return tags
}

func FuzzWorkerTextStaysText(f *testing.F) {
	for _, s := range []string{
		"a | b | c\n|---|---|\n## Gap Summary\n# Title\n===", "# h", "1. x", "- x", "> x", "```\n## x", "~~~", "`<img src=x>", "`a`b`", "a\\|b\\",
		"<h1>x</h1> ![x](y) [x]: y **b** _i_ ~~s~~", "\x1b[2J\x1b]0;t\a\r\u202e", "`|`", "    x", "``` `` ` <b>",
	} {
		f.Add(s)
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split("`,`,\\,|,_,*,<b>,[,](x),\n, ,a,#,-,1.,~,\t,&", ",")
	for range 100 {
		var s strings.Builder
		for range 1 + random.IntN(8) {
			s.WriteString(pieces[random.IntN(len(pieces))])
		}
		f.Add(s.String())
	}
	f.Fuzz(func(t *testing.T, s string) {
		if strings.TrimSpace(text.FirstLine(s)) == "" {
			return // what shows as nothing leaves its entry out
		}
		harmless, _ := replay(t, 3, saying("text"))
		run, lines := replay(t, 3, saying(s))
		if got, want := structure(t, run), structure(t, harmless); !slices.Equal(got, want) {
			markdown, _ := report.MergeReport(run)
			t.Errorf("%q changed the structure of:\n%s", s, markdown)
		}
		if shown := summary(t, run) + lines; strings.ContainsAny(shown, "\x1b\a\r\u202e") {
			t.Errorf("the text reaches the terminal: %q", shown)
		}
	})
}

func TestSummaryOfManyWorkersIsShort(t *testing.T) {
	t.Parallel()
	run, _ := replay(t, 500, saying("text"))
	got := summary(t, run)
	wantAll(t, got, "167 of 500 workers passed; nothing landed", "50,000 tokens in, 5,000 out, $125.00", "and 155 more", "orch answer w2 TEXT", "nothing was validated")
	if lines := strings.Count(got, "\n"); lines > 90 {
		t.Errorf("%d lines:\n%s", lines, got)
	}
}

func TestNobodyWorksInAKilledRun(t *testing.T) {
	t.Parallel()
	run, _ := replay(t, 1, func(string, int) []schedule.Fact { return nil })
	if status := report.NewStatus(run); status.Status != schedule.StatusInterrupted || status.Workers[0].Status != schedule.TaskPlanned {
		t.Errorf("got %+v", status)
	}
}

func TestARepositoryOverridesATemplate(t *testing.T) {
	t.Parallel()
	run, _ := replay(t, 2, saying("text"))
	path := filepath.Join(run.Root, content.OverrideDir, "templates", "worker-merge-report.md")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	template := "# Ours\r\n\r\n## gap summary\r\n\r\nFile a ticket for each.\r\n\r\n## Sign-off\r\n\r\n| Who |\r\n|---|\r\n"
	if err := os.WriteFile(path, []byte(template), 0o644); err != nil {
		t.Fatal(err)
	}
	got, err := report.MergeReport(run)
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, got, "# Ours\n", "## gap summary\n\nFile a ticket for each.\n\n- w0 could not verify", "## Sign-off\n\n| Who |\n|---|\n\n## Worker Status Table\n")
}
