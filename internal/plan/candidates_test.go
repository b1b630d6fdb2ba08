package plan

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/text"
)

func TestCandidatesBecomeWorkers(t *testing.T) {
	t.Parallel()
	p := mustLoad(t, `
on_overlap: serialize
workers:
  - {id: a, goal: x, candidates: [codex, claude, codex], allowed_artifacts: src/}
  - {id: b, goal: x, candidates: 2, review: human, allowed_artifacts: src/b/}
  - {id: c, goal: x, foreach: [p], candidates: 2, agent: gemini, pick: claude, allowed_artifacts: "{item}"}
  - {id: sed, candidate_of: d, run: sed, allowed_artifacts: d}
  - {id: awk, candidate_of: d, run: awk, allowed_artifacts: d}
  - {id: e, run: x, depends_on: [sed, c], allowed_artifacts: e}
`)
	equal(t, "workers", text.Each(p.Workers, func(w Worker) string {
		return text.Join(" ", w.ID, text.After("by ", w.Agent), text.After("of ", w.CandidateOf), text.After("pick ", w.Pick), text.After("after ", strings.Join(w.DependsOn, ",")))
	}), []string{
		"a-codex by codex of a pick codex", "a-claude by claude of a pick codex", "a-codex-2 by codex of a pick codex",
		"b-1 by auto of b pick human after a-codex,a-claude,a-codex-2", "b-2 by auto of b pick human after a-codex,a-claude,a-codex-2",
		"c-p-1 by gemini of c-p pick claude", "c-p-2 by gemini of c-p pick claude",
		"sed of d pick human", "awk of d pick human",
		"e after sed,awk,c-p-1,c-p-2",
	})
	checkRoundTrip(t, p)
}

func TestUnsoundCandidatesAreRefused(t *testing.T) {
	t.Parallel()
	const task = "goal: x, allowed_artifacts: a"
	for workers, want := range map[string]string{
		`{id: a, TASK, candidates: claude}`:                                             "list 2 to 8 agents",
		`{id: a, TASK, candidates: 9}`:                                                  "list 2 to 8 agents",
		`{id: a, TASK, candidates: [2, codex]}`:                                         "list 2 to 8 agents",
		`{id: a, TASK, candidates: [claude, codx]}`:                                     `unknown agent "codx"`,
		`{id: a, TASK, candidates: 2, pick: me}`:                                        `unknown agent "me"`,
		`{id: a, TASK, pick: human}`:                                                    "only goes with `candidates`",
		`{id: a, TASK, candidates: 2, run: x}`:                                          "which agents write",
		`{id: a, TASK, candidates: [claude, codex], agent: gemini}`:                     "keep one",
		`{id: a, goal: x, candidates: 2, archetype: explorer}`:                          "no work to pick from",
		`{id: a, TASK, candidates: 2}, {id: a-2, TASK}`:                                 `the id "a-2", which is taken`,
		`{id: a, TASK}, {id: b, TASK, candidate_of: a}`:                                 "is a worker's id",
		`{id: a, TASK, candidate_of: t, depends_on: t}`:                                 "dependency cycle",
		`{id: a, TASK, candidate_of: t}, {id: b, TASK}, {id: c, TASK, candidate_of: t}`: "must follow each other",
	} {
		if _, err := load("workers: [" + strings.ReplaceAll(workers, "TASK", task) + "]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", workers, err, want)
		}
	}
}
