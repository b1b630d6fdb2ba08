package agent

import (
	"sync"

	"github.com/orch/orch/internal/job"
)

// spending is what each run's agents have cost, those still at work included.
// The journal learns a job's cost only when the job ends.
type spending struct {
	mu    sync.Mutex
	byRun map[string]float64
}

// add charges usd to j's run, and returns what is left of its max_cost_usd.
func (s *spending) add(j job.Job, usd float64) (left float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byRun == nil {
		s.byRun = map[string]float64{}
	}
	limit := j.Plan.Budgets.MaxCostUSD
	// The job knows of what was spent before this process, or on other machines.
	s.byRun[j.Run] = max(s.byRun[j.Run], limit-j.CostLeftUSD) + usd
	return limit - s.byRun[j.Run]
}

// meter returns what one run of an agent tells its cost so far. That reports
// whether any of the budget is left.
func (s *spending) meter(j job.Job) func(totalUSD float64) bool {
	var charged float64
	return func(totalUSD float64) bool {
		more := max(0, totalUSD-charged)
		charged += more
		return s.add(j, more) > 0
	}
}
