package agent

import (
	"io"
	"testing"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestAnAgentGetsWhatIsLeftOfTheTimeout(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, nil)
	j := job.Job{
		Kind: job.Work, Branch: "own", Spent: job.Spent{Time: time.Hour - time.Millisecond},
		Plan:   plan.Plan{Agents: map[string]plan.Agent{"slow": {Command: "sleep 20"}}},
		Worker: plan.Worker{ID: "w", Archetype: archetypes.Builder, Agent: "slow", Timeout: plan.Duration(time.Hour)},
	}

	result, err := newRunner(t, repo).Perform(t.Context(), Task{Job: j, Dir: repo.Dir, Env: repo.Env, Log: io.Discard, Report: func(job.Report) {}})

	if err != nil || result.Reason != job.ReasonTimeout || result.Worked == 0 {
		t.Errorf("got %+v, %v", result, err)
	}
}
