package tui

import (
	"strings"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

func TestWorkThatChangedSinceItWasShownIsNotApproved(t *testing.T) {
	t.Parallel()
	task := &schedule.Task{
		ID: "a", Spec: plan.Worker{Archetype: archetypes.Builder}, Status: schedule.TaskBlocked, Reason: job.ReasonApproval,
		Attempts: []*schedule.Attempt{{Number: 1, Stage: schedule.StageFinished}},
	}
	task.Work = &schedule.Job{Result: &job.Result{Tree: "shown"}}
	tasks := []*schedule.Task{task}
	m := &model{Options: Options{Run: &store.Run{Dir: t.TempDir(), State: &schedule.State{Plan: &plan.Plan{}, Tasks: tasks, AllTasks: tasks}}}}

	m.openDiff(task)
	task.Work.Result.Tree = "rewritten"
	m.openPrompt(tasks, 0)
	if m.prompt != nil || !strings.Contains(m.notice, "changed since you looked") {
		t.Fatalf("got the prompt %+v and the notice %q, want a refusal", m.prompt, m.notice)
	}

	m.openDiff(task)
	m.openPrompt(tasks, 0)
	if want := (schedule.Approve{Worker: "a", Tree: "rewritten"}); m.prompt == nil || m.prompt.approval != want {
		t.Errorf("got the prompt %+v, want one for %+v", m.prompt, want)
	}
}

func TestANoticeLeavesTheKeysInSight(t *testing.T) {
	t.Parallel()
	m := &model{Options: Options{Run: &store.Run{State: &schedule.State{Plan: &plan.Plan{}}}}, notice: "Sent to a."}
	if got := m.listFooter(); !strings.HasPrefix(got, m.notice) || !strings.HasSuffix(got, "q quit") {
		t.Errorf("got the footer %q, want the notice and the keys", got)
	}
}
