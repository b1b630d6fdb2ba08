package schedule

import (
	"testing"

	"github.com/orch/orch/internal/job"
)

// The simulator meets this order of facts in about one seed of 15,000.
func TestAReplyCountsThoughItsJobWasOutdatedAsItEnded(t *testing.T) {
	t.Parallel()
	reply := job.Report{Dispositions: []job.Disposition{{Finding: "Comment 1", Applied: true}}}
	rework := &Job{index: 1, JobStarted: JobStarted{Kind: job.Work}, Result: &job.Result{Outcome: job.Passed, Commit: "c", Tree: "t", Report: reply}}
	replay := &Job{index: 2, JobStarted: JobStarted{Kind: job.Check, Replays: "t"}, Result: &job.Result{Outcome: job.Passed}}
	task := &Task{Jobs: []*Job{rework, replay}, history: []taskFact{Refused{Comments: []job.Comment{{Number: 1}}}, Outdated{}, jobEnded{replay}}}

	if c := task.Comments()[0]; c.Rework != replay || c.Reply == nil || !c.Reply.Applied {
		t.Errorf("got %+v, want the replay with its original's reply", c)
	}
}
