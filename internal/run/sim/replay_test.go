package sim

import (
	"slices"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

// checkAgentIsNeeded reads the journal back from the job that has just started. Work
// that has passed is done again only after a conflict, a red gate or a person's word.
func (w *world) checkAgentIsNeeded(started schedule.JobStarted) {
	t := w.state.Task(started.Worker)
	if started.Kind != job.Work || t.Spec.Agent == "" || !t.Spec.Archetype.Writes() {
		return
	}
	for _, event := range slices.Backward(w.events) {
		var needed bool
		switch f := event.Fact.(type) {
		case schedule.Merged:
			needed = f.Worker == t.ID && !f.Clean()
		case schedule.Refused:
			needed = f.Worker == t.ID || slices.ContainsFunc(f.Also, func(r schedule.Refused) bool { return r.Worker == t.ID })
		case schedule.Suspected:
			needed = f.Worker == t.ID && started.Spare
		case schedule.Answered:
			needed = f.Worker == t.ID
		case schedule.SentBack:
			needed = f.Worker == t.ID
		case schedule.Adopted:
			needed = f.Worker == t.ID
		case schedule.Replanned:
			needed = slices.Contains(f.Rerun, t.ID)
		case schedule.JobStarted:
			j := w.state.Job(f.ID)
			if j.Worker != t.ID || j.Kind != job.Work || j.Spare || j.Result == nil || j.Result.Commit == "" {
				continue
			}
			w.checkRedoing(t, j, started)
			return
		}
		if needed {
			return
		}
	}
}

// checkRedoing is for a job that follows on earlier, which nobody has spoken against.
func (w *world) checkRedoing(t *schedule.Task, earlier *schedule.Job, started schedule.JobStarted) {
	hasOtherWorkers := len(earlier.Inputs) != len(started.Inputs) || slices.ContainsFunc(earlier.Inputs, func(old schedule.Input) bool {
		return !slices.ContainsFunc(started.Inputs, func(now schedule.Input) bool { return now.Worker == old.Worker })
	})
	switch {
	case w.git.byID[earlier.Result.Commit].pruned || w.fixed[t.ID]:
	case w.state.Describe(started.ID).Carry.Commit == "":
		violate("%s starts from a clean tree, without the files of %s", started.ID, earlier.ID)
	case earlier.Passed() && t.Result().Outcome != job.Failed && (t.Spec.Archetype != archetypes.Synthesizer || !hasOtherWorkers):
		violate("%s does the work of %s again, with no conflict, red gate or request", started.ID, earlier.ID)
	}
}

// hasApproved reports whether a person has accepted a tree of t's in which its own file is as in work.
func (w *world) hasApproved(t *schedule.Task, work *commit) bool {
	return slices.ContainsFunc(w.git.commits, func(c *commit) bool {
		return c.files[t.ID] == work.files[t.ID] && w.approved[schedule.Approved{Worker: t.ID, Tree: c.Tree}]
	})
}

// checkOneMergeEach holds the history that lands to one merge for each worker. A
// person's own commits bring whatever they have merged.
func (w *world) checkOneMergeEach(from, to *commit, tasks []*schedule.Task) {
	merges := slices.DeleteFunc(w.git.between(from, to), func(id string) bool { return len(w.git.byID[id].parents) < 2 })
	if len(merges) > len(tasks) && len(w.fixed) == 0 {
		violate("%d workers land with the merges %v", len(tasks), merges)
	}
}

func agents(n int) []plan.Worker {
	workers := builders(n)
	for i := range workers {
		workers[i].Run, workers[i].Agent, workers[i].Review = "", "agent", []string{"code"}
	}
	return workers
}

// calls lists the jobs that an agent was called for, from the given job on.
func (w *world) calls(from int) (calls []string) {
	for _, j := range w.state.Jobs[from:] {
		if j.Kind == job.Work || j.Kind == job.Review {
			calls = append(calls, string(j.Kind)+" "+j.Worker)
		}
	}
	return calls
}

func TestRevisionCallsOnlyItsOwnAgents(t *testing.T) {
	t.Parallel()
	workers := agents(4)
	workers[1].DependsOn, workers[3].DependsOn = []string{"w0"}, []string{"w1", "w2"}
	w := newWorld(planOf(workers...), files{}, 0)
	w.process(schedule.Asked{Invoked: schedule.Invocation{NoLand: true}})
	before := len(w.state.Jobs)
	w.send(schedule.Revise{Worker: "w0", Text: "again"}, false)
	w.process(schedule.Asked{AsShown: true})
	if want := "the work of w0 has changed since it was shown, and has not landed: read it, and land again"; w.state.Detail != want {
		t.Errorf("the run stopped with %q, want %q", w.state.Detail, want)
	}
	if got, want := w.seeThrough().calls(before), []string{"work w0", "review w0"}; !slices.Equal(got, want) || len(w.landed()) != 4 {
		t.Errorf("called %q and landed %v, want %q and 4 files", got, w.landed(), want)
	}
}

func TestMovedTargetCallsNoFinalReviewer(t *testing.T) {
	t.Parallel()
	p := planOf(agents(2)...)
	p.FinalReview.Reviewer = []string{"final"}
	w := newWorld(p, files{}, 0)
	w.process(schedule.Asked{Invoked: schedule.Invocation{NoLand: true}})
	before := len(w.state.Jobs)
	w.commitToTarget(files{"theirs": "new"}, w.git.refs[target])
	if got := w.seeThrough().calls(before); len(got) > 0 || len(w.landed()) != 3 {
		t.Errorf("called %q and landed %v, want no call and 3 files", got, w.landed())
	}
}
