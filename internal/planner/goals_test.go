package planner_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestAGoalThatAModelWroteStaysText(t *testing.T) {
	s := newStage(t, orchtest.Files{
		"task-decomposer": tasks(strings.Replace(taskJSON("a", "a.txt", ""), "Build a", "Add @types/node to fix #1", 1)),
		"quality-fixer":   "answer",
	})
	s.Orch(0, s.decompose("phase", "run", "--goal")...)
	s.wantText(s.Git("log", "--format=%s"), "Add @types/node to fix issue 1")
	s.wantText(s.prompt("a", 1), "Add @types/node")
}

func TestARevisionKeepsOnlyThePersonsClosingWords(t *testing.T) {
	s := newStage(t, orchtest.Files{"plan-reviser": answer(`{"tasks": [{"id": "a", "goal": "Fix #1"}, {"id": "b", "goal": "Fix #2"}]}`)})
	s.Commit("Plan", orchtest.Files{"orch.yaml": "workers:\n- {id: a, goal: 'Fix #1', allowed_artifacts: a}\n- {id: b, goal: Build, allowed_artifacts: b}\n"})
	s.Orch(0, "plan", "revise", "More", "--yes")
	s.wantText(s.Read("orch.yaml"), "Fix #1", "Fix issue 2")
}
