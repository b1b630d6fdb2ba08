package sim

import (
	"slices"
	"strconv"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

// strayFile is what a worker that strays writes outside its scope.
const strayFile = "forbidden"

// addTask adds a builder, which is at times a follow-up on t.
func (w *world) addTask(t *schedule.Task, live bool) {
	added := drawWorker(w.rand, "wa"+strconv.Itoa(len(w.git.commits)), archetypes.Builder, w.state.Plan.Workers)
	added.Branch, added.Run, added.Agent = "", "script", ""
	request := schedule.AddTasks{}
	if t.Spec.Archetype == archetypes.Builder && oneIn(w.rand, 2) {
		added.Run, added.Agent, added.DependsOn, request.Follows = "", pick(w.rand, "agent", talker), []string{t.ID}, t.ID
	}
	request.Workers = drawCandidates(w.rand, []plan.Worker{added})
	w.send(request, live)
}

// allow lets a worker that strays write its stray file, or else t.
func (w *world) allow(t *schedule.Task, live bool) {
	if i := slices.IndexFunc(w.state.Tasks, func(t *schedule.Task) bool { return t.Spec.Goal == strays }); i >= 0 {
		t = w.state.Tasks[i]
	}
	refused := t.Status == schedule.TaskFailed && t.Reason == job.ReasonScope && t.Detail == string(job.ReasonScope) && t.Work.Result.Reason == job.ReasonScope
	if w.send(schedule.Allow{Worker: t.ID, Patterns: []string{strayFile}}, live) && !live && refused {
		if a := t.Current(); a.Stage != schedule.StageCommitted || a.Change != t.Result().Change() {
			violate("the saved work of %s is not to be checked again: %+v", t.ID, a)
		}
	}
}

// checkAdditions reads the journal for what requests have added, and holds a job that has just started to it.
func (w *world) checkAdditions(started schedule.JobStarted) {
	t := w.state.Task(started.Worker)
	if !started.Kind.GatesWork() {
		return
	}
	var allowed bool
	var follows string
	for _, event := range w.events {
		switch f := event.Fact.(type) {
		case schedule.Allowed:
			allowed = allowed || f.Worker == t.ID
		case schedule.TasksAdded:
			if slices.ContainsFunc(f.Workers, func(added plan.Worker) bool { return added.ID == t.ID }) {
				follows = f.Follows
			}
		}
	}
	if slices.Contains(t.Spec.AllowedArtifacts, strayFile) != allowed {
		violate("%s has the scope %v; a person has widened it: %v", t.ID, t.Spec.AllowedArtifacts, allowed)
	}
	if follows == "" || started.Kind != job.Work {
		return
	}
	earlier, told := w.state.Task(follows), w.state.Describe(started.ID).Briefing.Follows
	if earlier.SetAside() {
		earlier = earlier.Group.Chosen
	}
	if told == nil || told.Goal != earlier.Spec.Goal || told.Commit != earlier.Result().Commit {
		violate("%s follows up on %s, and is told %+v", t.ID, follows, told)
	}
	if resume := w.state.Describe(started.ID).Resume; t.Group != nil && resume.ID != "" && resume == earlier.Conversation() {
		violate("%s shares the conversation %s with the other candidates", t.ID, resume.ID)
	}
	if earlier.Status != schedule.TaskPassed {
		violate("%s starts while %s, which it follows, is %s", t.ID, follows, earlier.Status)
	}
}

// checkAddedTasksStay holds that a change to the plan takes an added task away only with one that it depends on.
func (w *world) checkAddedTasksStay() {
	gone := func(id string) bool { return w.state.Task(id) == nil }
	for _, event := range w.events {
		f, _ := event.Fact.(schedule.TasksAdded)
		for _, added := range f.Workers {
			if gone(added.ID) && !slices.ContainsFunc(added.DependsOn, gone) {
				violate("%s was added, and has left the run", added.ID)
			}
		}
	}
}

// checkNotValidatedTwice holds that the validate commands do not run for the first
// time on a tree that has just passed them as the verification of the only worker.
func (w *world) checkNotValidatedTwice(started schedule.JobStarted) {
	if started.Purpose != schedule.PurposeResult || started.SharedBy.Run != "" || w.state.Validation(started.Tree) != nil {
		return
	}
	for _, t := range w.state.Tasks {
		same := slices.Equal(t.Spec.Verification, w.state.Plan.Validate) && len(t.Spec.Verification) == len(t.Result().Checks)
		if same && t.Status == schedule.TaskPassed && t.Result().Tree == started.Tree && started.Verified == "" {
			violate("tree %s is checked again, after the verification of %s", started.Tree, t.ID)
		}
	}
}

func TestAllowingWhileAttachedChecksTheSavedWork(t *testing.T) {
	t.Parallel()
	workers := agents(1)
	workers[0].Goal, workers[0].MaxAttempts = strays, 1
	w := newWorld(planOf(workers...), files{}, 0)

	violated := attempt(func() {
		w.process(schedule.Asked{})
		w.send(schedule.Attach{Worker: "w0"}, false)
		w.send(schedule.Allow{Worker: "w0", Patterns: []string{strayFile}}, false)
		w.send(schedule.Detach{Worker: "w0"}, false)
		w.process(schedule.Asked{})
	})

	if task := w.state.Task("w0"); violated != "" || !task.Landed() || task.Current().Number != 1 {
		t.Errorf("the worker is %s in attempt %d, want landed in 1: %s", task.Status, task.Current().Number, violated)
	}
}
