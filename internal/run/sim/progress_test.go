package sim

import (
	"testing"

	"github.com/orch/orch/internal/run/schedule"
)

func TestFailingWorkersThatNeedApprovalLetTheRunEnd(t *testing.T) {
	t.Parallel()
	workers := builders(3)
	workers[0].Goal, workers[0].Approval = fails, true
	workers[1].Goal, workers[1].Approval = fails, true
	w := newWorld(planOf(workers...), files{}, 0)
	w.process(schedule.Asked{Retry: true})
	w.send(schedule.Approve{Worker: "w0"}, false)
	if violated := attempt(func() { w.process(schedule.Asked{Retry: true}); w.attend(); w.seeThrough() }); violated != "" || len(w.landed()) != 1 {
		t.Errorf("landed %v: %s", w.landed(), violated)
	}
}
