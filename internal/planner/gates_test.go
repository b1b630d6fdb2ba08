package planner_test

import (
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestGoalsAndPresetsAreHeldToTheGatesOfOrchYAML(t *testing.T) {
	for gates, want := range map[string]string{
		"validate: test ! -e limit.txt -a ! -e RESEARCH": "breaks the merged tree",
		"forbidden_artifacts: ['limit.*', synthesis.md]": "forbidden",
	} {
		for _, args := range [][]string{{"--goal", goal, "--yes"}, {"--preset", "B1", "--topic", "x", "--worker-mode", "none"}} {
			t.Run(want+args[0], func(t *testing.T) {
				s := newStage(t, script("small", ""))
				tip := s.Commit("Plan", orchtest.Files{"orch.yaml": gates + "\nworkers: [{id: look, archetype: explorer, run: git log}]\n"})
				out := s.Orch(1, append([]string{"phase", "run"}, args...)...)
				s.wantText(out.Stdout+out.Stderr, want)
				if s.Git("rev-parse", "main") != tip {
					t.Errorf("%v landed in spite of %s", args, gates)
				}
			})
		}
	}
}
