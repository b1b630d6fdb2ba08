package agent

import (
	"testing"

	"github.com/orch/orch/internal/job"
)

func TestSpendingCountsEachDollarOnce(t *testing.T) {
	given := func(run string, left float64) job.Job {
		j := job.Job{Run: run, CostLeftUSD: left}
		j.Plan.Budgets.MaxCostUSD = 10
		return j
	}
	var s spending
	// An earlier process spent 2.
	first, second := s.meter(given("a", 8)), s.meter(given("a", 8))
	if !first(1) || !first(3) || !first(3) || !second(2) {
		t.Error("stopped at 7 of 10")
	}
	// The first has ended, and the journal knows of it.
	if left := s.add(given("a", 5), 0); left != 3 {
		t.Errorf("%v is left, not 3", left)
	}
	if second(5) || s.meter(given("a", 5))(0) {
		t.Error("went on at 10 of 10")
	}
	if left := s.add(given("b", 10), 0); left != 10 {
		t.Errorf("another run has %v left", left)
	}
}
