package report

import (
	"cmp"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// delegation is delegation.json. Its schema is content/schemas/delegation.schema.json.
type delegation struct {
	RunID    string    `json:"run_id"`
	Attempts []attempt `json:"attempts"`
	Totals   totals    `json:"totals"`
}

type attempt struct {
	Job      job.ID   `json:"job"`
	Kind     job.Kind `json:"kind"`
	Worker   string   `json:"worker"`
	Attempt  int      `json:"attempt"`
	Role     string   `json:"role,omitempty"`
	Executor string   `json:"executor"`

	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`

	Outcome string     `json:"outcome"`
	Reason  job.Reason `json:"reason,omitempty"`
	Signal  string     `json:"signal"`
	Summary string     `json:"summary"`
	Files   []string   `json:"files"`
	Commit  string     `json:"commit"`
	spending
}

type totals struct {
	Attempts int `json:"attempts"`
	Passed   int `json:"passed"`
	Failed   int `json:"failed"`
	spending
}

type spending struct {
	DurationMS int64    `json:"duration_ms"`
	Tokens     tokens   `json:"tokens"`
	Steps      int      `json:"steps"`
	CostUSD    *float64 `json:"cost_usd"`
}

type tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
	Cached int64 `json:"cached"`
}

func newSpending(u job.Usage, milliseconds int64) spending {
	return spending{milliseconds, tokens{u.InputTokens, u.OutputTokens, u.CachedTokens}, u.Steps, u.CostUSD}
}

func newDelegation(run *store.Run) delegation {
	d := delegation{RunID: run.ID, Attempts: []attempt{}}
	outcomes := map[job.Outcome]int{}
	var milliseconds int64
	for _, j := range run.Jobs {
		a := attempt{
			Job: j.ID, Kind: j.Kind, Worker: j.Worker, Attempt: j.Attempt, Role: j.Role,
			Start: j.StartedAt, End: j.FinishedAt, Outcome: Outcome(run, j), Files: []string{},
		}
		if r := j.Result; r != nil {
			a.Executor, a.Reason, a.Signal, a.Summary = r.Executor, r.Reason, r.Signal, cmp.Or(r.Report.Summary, r.Detail)
			a.Files, a.Commit = r.Paths(), r.Commit
			a.spending = newSpending(r.Usage, max(0, j.FinishedAt.Sub(j.StartedAt).Milliseconds()))
		}
		outcomes[job.Outcome(a.Outcome)]++
		milliseconds += a.DurationMS
		d.Attempts = append(d.Attempts, a)
	}
	d.Totals = totals{len(run.Jobs), outcomes[job.Passed], outcomes[job.Failed], newSpending(Usage(run.Jobs), milliseconds)}
	return d
}

// Outcome is how j ended, or "running".
func Outcome(run *store.Run, j *schedule.Job) string {
	switch {
	case j.Result != nil:
		return string(j.Result.Outcome)
	case run.Standing() == schedule.StatusRunning:
		return "running"
	}
	return string(job.Interrupted)
}
