package planner_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

const gaveUp = `echo '{"type": "failed", "summary": "No access"}'`

func preset(name string, more ...string) []string {
	return append([]string{"phase", "run", "--json", "--preset", name, "--topic", "sleep memory"}, more...)
}

func TestB1DegradesAndMarksTheGap(t *testing.T) {
	s := newStage(t, orchtest.Files{"screening_worker.1": gaveUp, "screening_worker.2": gaveUp, "screening_worker.3": gaveUp})
	status := s.status(s.Orch(3, preset("B1")...))
	if status.Status != "landed" || status.BarrierStatus != "degraded" {
		t.Errorf("the run is %s and %s", status.Status, status.BarrierStatus)
	}
	root := "RESEARCH/sleep-memory/runs/" + status.RunID + "/workers/"
	s.wantFiles(root+"extraction_worker/x", root+"literature_search_worker/x", "RESEARCH/sleep-memory/synthesis.md")
	s.wantText(s.prompt("synthesis", 1), "Gaps: tasks that were not done\n\n- screening_worker", "table of the disagreements", "sleep memory")
	s.wantText(s.prompt("extraction_worker", 1), "- required_mcp_unavailable", "- evidence_provenance_missing")
	_, gaps, _ := strings.Cut(s.Read(".orch/runs/latest/merge-report.md"), "## Gap Summary")
	gaps, _, _ = strings.Cut(gaps, "\n## ")
	s.wantText(strings.ReplaceAll(gaps, `\`, ""), "screening_worker")

	// The same command fills the gap, in the same run.
	s.calls()
	if again := s.status(s.Orch(0, preset("b1")...)); again.RunID != status.RunID {
		t.Errorf("run %s followed run %s", again.RunID, status.RunID)
	}
	s.wantCalls("screening_worker synthesis +synthesis-reviewer")
	s.Orch(0, preset("B1")...)
	s.wantCalls("")
}

func TestH3IsBlockedByOneFailure(t *testing.T) {
	s := newStage(t, orchtest.Files{"reviewer_2": gaveUp})
	if status := s.status(s.Orch(1, preset("H3")...)); status.Status != "blocked" {
		t.Errorf("the run is %s", status.Status)
	}
	s.wantCallsInAnyOrder("methodologist domain_expert reviewer_2 reviewer_2 reviewer_2")
	s.wantFiles()
}

func TestPresetWorkerMayNotWriteTheCanonicalOutput(t *testing.T) {
	const output = "RESEARCH/sleep-memory/peer-review.md"
	s := newStage(t, orchtest.Files{"methodologist": "write " + output + " mine; answer"})
	w := s.status(s.Orch(1, preset("H3", "--max-workers", "1")...)).Workers[0]
	if w.Reason != "scope" || len(w.Violations) != 1 || w.Violations[0].Path != output || w.Violations[0].Rule != "forbidden" {
		t.Errorf("the worker ended as %+v", w)
	}
	s.wantCalls("methodologist methodologist methodologist")
	s.wantFiles()
}

func TestBlockVerdictLandsNothing(t *testing.T) {
	s := newStage(t, orchtest.Files{"+synthesis-reviewer": "echo 'Verdict: BLOCK'"})
	s.Orch(1, preset("H3", "--max-workers", "2")...)
	s.wantCallsInAnyOrder("methodologist domain_expert synthesis +synthesis-reviewer")
	s.wantText(s.prompt("synthesis", 1), "you rule")
	s.wantFiles()
}

func TestModeNoneHasOneWorker(t *testing.T) {
	s := newStage(t, nil)
	s.wantText(s.Orch(0, "phase", "run", "--preset", "B1", "--topic", "x", "--dry-run").Stdout, "4 workers")
	s.wantCalls("")
	status := s.status(s.Orch(0, preset("B1", "--worker-mode", "none", "--worker-adapter", "codex-subagent")...))
	s.wantCalls("synthesis +synthesis-reviewer")
	s.wantText(s.prompt("synthesis", 1), "Map the field", "Extract the results")
	s.wantText(strings.Join(status.Notes, "\n"), "generic_prompt")
	s.wantFiles("RESEARCH/sleep-memory/synthesis.md")
}

func TestCodeReviewPrintsOneList(t *testing.T) {
	s := newStage(t, orchtest.Files{
		"tests":     `echo "{\"type\": \"ready\", \"summary\": \"The file says $(cat q.sh)\"}"`,
		"security":  `echo '{"type": "ready", "summary": "One fault", "findings": [{"file": "q.sh", "line": 1, "summary": "Unquoted"}]}'`,
		"synthesis": `echo '{"type": "ready", "summary": "Not fit", "findings": [{"file": "q.sh", "line": 1, "severity": "major", "summary": "Quote it (security)"}]}'`,
	})
	s.Git("switch", "--quiet", "--create", "feature")
	tip := s.Commit("Add", orchtest.Files{"q.sh": "rm $1\n"})
	s.Git("switch", "--quiet", "main")

	s.wantText(s.Orch(0, "phase", "run", "--preset", "code-review", "--branch", "feature").Stdout,
		"finished with nothing to land", "1 finding on feature", "q.sh:1: Quote it (security)", "major")
	s.wantText(s.Orch(0, "runs").Stdout, " finished ")
	s.wantCallsInAnyOrder("correctness security tests synthesis")
	s.wantText(s.prompt("tests", 1), "+rm $1")
	s.wantText(s.prompt("synthesis", 1), "q.sh:1: Unquoted", "The file says rm $1", "you rule")
	if s.wantFiles(); s.Git("rev-parse", "feature") != tip {
		t.Error("the branch has moved")
	}

	// As in CI.
	s.Git("update-ref", "refs/remotes/origin/main", "main")
	s.Git("switch", "--quiet", "--detach", "feature")
	for _, calls := range []string{"correctness security tests synthesis", ""} {
		s.wantText(s.Orch(0, "phase", "run", "--preset", "code-review", "--target", "origin/main").Stdout, "1 finding")
		s.wantCallsInAnyOrder(calls)
	}
}

func TestDocumentsAreWrittenOutsideASparseCheckout(t *testing.T) {
	s := newStage(t, script("medium", ""))
	s.Commit("Be sparse", orchtest.Files{".orch/config.yaml": s.Read(".orch/config.yaml") + "worktrees: {sparse: src}\n"})

	s.Orch(0, preset("H3", "--max-workers", "1")...)
	s.Orch(0, "plan", "new", goal, "--yes")

	s.wantText(s.Git("ls-files"), "RESEARCH/sleep-memory/peer-review.md", "docs/design/add-limits.md")
}
