package agents_test

import (
	"fmt"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
)

func TestParallelAgentsShareTheCost(t *testing.T) {
	t.Parallel()
	const limit, agents = 0.006, 3
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		if r.Turn > 30 {
			return modeltest.Say("TASK_COMPLETE")
		}
		// A tool call that fails is a turn too.
		return modeltest.Shell(fmt.Sprintf("echo %d >>$ORCH_WORKER_ID; exit %d", r.Turn, r.Turn%2))
	})
	repo := newProject(t, model, "claude", fmt.Sprintf(`
review: none
budgets: {max_cost_usd: %v}
workers:
  - {id: a, goal: Count, allowed_artifacts: a}
  - {id: b, goal: Count, allowed_artifacts: b}
  - {id: c, goal: Count, allowed_artifacts: c}
`, limit))

	s := run(t, repo, 4)

	turns := len(model.Requests())
	if input, _ := model.Tokens(); s.Usage.Input != input {
		t.Errorf("%d of %d tokens were counted", s.Usage.Input, input)
	}
	if cost := *s.Usage.Cost; cost < limit || cost > limit+agents*cost/float64(turns) {
		t.Errorf("%d turns cost $%v of $%v", turns, cost, limit)
	}
	for _, w := range s.Workers {
		if w.Reason != "budget" {
			t.Errorf("a worker is %+v", w)
		}
	}
}

func TestAgentWithinTheCostFinishes(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		if r.Turn == 30 {
			return modeltest.Say("TASK_COMPLETE")
		}
		return modeltest.Shell(fmt.Sprintf("mkdir -p src; echo %d >src/turn", r.Turn))
	})
	repo := newProject(t, model, "claude", oneBuilder+"budgets: {max_cost_usd: 1}")

	if s := run(t, repo, 0); len(s.Notes) > 0 {
		t.Errorf("notes: %q", s.Notes)
	}

	wantText(t, "the landed file", repo.Read("src/turn"), "29")
}
