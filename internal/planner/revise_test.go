package planner_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

const handWritten = `# Ours.

review: none # too small to review
x-shared: &shared {env: {SECRET: hunter2}}
workers:
  # The first.
  - {id: a, goal: Build a, allowed_artifacts: a.txt, <<: *shared}
  - id: b
    Goal: Build b
    allowed_artifacts: b.txt
  - {id: c, goal: Build c, allowed_artifacts: c.txt, depends_on: b}
  - {id: quality-fixer, goal: Fix, allowed_artifacts: [a.txt, b.txt, c.txt], depends_on: [a, b, c], allow_empty: true}
`

func TestReviseUsesThePlansAgentAndWayOfLanding(t *testing.T) {
	s := newStage(t, orchtest.Files{"plan-reviser": answer(`{"documents": ["d.md"]}`)})
	source := s.Read(".orch/config.yaml") + "land: pr\nworkers: [{id: a, goal: Build a, allowed_artifacts: a}]\n"
	tip := s.Commit("Plan", orchtest.Files{"orch.yaml": source, ".orch/config.yaml": "", "d.md": "By key.\n"})
	s.addOrigin()

	s.wantText(s.Orch(0, "plan", "revise", "By account", "--yes").Stdout, "The documents are proposed")
	if s.Git("rev-parse", "main") != tip {
		t.Error("main has moved")
	}
}

func TestReviseKnowsAForeachWorker(t *testing.T) {
	s := newStage(t, orchtest.Files{
		"plan-reviser.1": answer(`{"tasks": [` + taskJSON("f-x", "z", "") + `]}`),
		"plan-reviser":   answer(`{"tasks": [{"id": "f", "run": "make"}]}`),
	})
	s.Commit("Plan", orchtest.Files{"orch.yaml": "workers: [{id: f, foreach: [x, y], run: r, allowed_artifacts: '{item}'}]\n"})
	if shown := s.Orch(4, "plan", "revise", "Use make").Stdout; !strings.Contains(shown, "Changed tasks") || strings.Contains(shown, "New tasks") {
		t.Errorf("the stop shows\n%s", shown)
	}
	s.wantText(s.prompt("plan-reviser", 2), `the foreach of "f"`)
}

func TestReviseKeepsUnaffectedWork(t *testing.T) {
	t.Parallel()
	for name, first := range map[string][]string{"landed": {"phase", "run"}, "only passed": {"phase", "run", "--no-land"}} {
		t.Run(name, func(t *testing.T) {
			const change = `"tasks": [{"id": "b", "goal": "Build b by account"}, %s], "documents": ["docs/design/d.md"]`
			revision := strings.Replace(change, "%s", taskJSON("log", "log.txt", ""), 1)
			s := newStage(t, orchtest.Files{
				"a":              `orch signal handback "Log it" --path log.txt; orch signal handback "Repaint it"; write a.txt a; answer`,
				"quality-fixer":  "answer",
				"plan-reviser.1": answer(`{` + revision + `, "remove": ["z"]}`),
				"plan-reviser.2": answer(`{` + revision + `, "handbacks": [{"number": 1, "task": "log"}, {"number": 2, "reason": "Not asked for"}]}`),
				"plan-reviser":   answer(`{}`),
			})
			s.Commit("Plan", orchtest.Files{"orch.yaml": handWritten, "docs/design/d.md": "By key.\n"})
			s.Orch(0, first...)
			s.wantCallsInAnyOrder("a b c quality-fixer")

			s.wantText(s.Orch(4, "plan", "revise", "By account").Stdout, "Build b by account", "Proposed: task log", "Proposed: drop it; Not asked for")
			s.wantText(s.prompt("plan-reviser", 2), `no worker "z"`, "nothing is said of number 2", "Handback 1, from a: Log it (log.txt)")
			if s.Read("orch.yaml") != handWritten || strings.Contains(s.prompt("plan-reviser", 1), "hunter2") {
				t.Error("the plan was changed before it was approved, or its secret was shown")
			}
			s.Orch(0, "plan", "revise", "By account", "--yes")
			s.wantCalls("plan-reviser plan-reviser document-reviser document-reviser+document-reviewer")
			s.wantText(s.Read("orch.yaml"), "# Ours.", "# too small to review", "# The first.", " <<: *shared", "Goal: Build b by account", "[a, b, c, log]")
			s.wantText(s.Read("docs/design/d.md"), "Written by document-reviser")

			s.Orch(0, "phase", "run")
			// Work that has not landed is replayed on its dependency's.
			s.wantCallsInAnyOrder(map[string]string{"landed": "b c log quality-fixer", "only passed": "b log"}[name])
			s.wantFiles("a.txt", "b.txt", "c.txt", "docs/design/d.md", "log.txt", "orch.yaml")

			// A handback is offered once.
			s.Orch(0, "plan", "revise", "Nothing", "--yes")
			s.wantCalls("plan-reviser")
		})
	}
}
