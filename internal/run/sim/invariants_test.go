package sim

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

// oracle is what the simulator knows by itself, to hold the run against.
type oracle struct {
	validations int
	// flakesFirst is how many validations fail at first, for no cause.
	flakesFirst int
	// approved has each worker that a person has let start, and each tree of a worker's that they have accepted.
	approved map[schedule.Approved]bool
	// precious are the commits that must stay reachable, beside accepted work.
	precious []*commit
	fixed    map[string]bool
	byPerson map[*commit]bool
}

func newOracle() oracle {
	return oracle{approved: map[schedule.Approved]bool{}, fixed: map[string]bool{}, byPerson: map[*commit]bool{}}
}

// observe checks a fact that has just been applied.
func (w *world) observe(fact schedule.Fact) {
	switch f := fact.(type) {
	case schedule.Approved:
		w.approved[f] = true
	case schedule.Adopted:
		w.precious, w.fixed[f.Worker] = append(w.precious, w.git.byID[f.Commit]), true
	case schedule.JobStarted:
		if t := w.state.Task(f.Worker); f.Kind == job.Work && t.Spec.Approval && !w.approved[schedule.Approved{Worker: t.ID}] {
			violate("%s starts without its approval", t.ID)
		}
		w.checkLimits()
		w.checkAgentIsNeeded(f)
		w.checkAdditions(f)
		w.checkNotValidatedTwice(f)
		w.checkSteering(f)
		w.checkConversation(f)
		w.checkOwnRef(f)
	case schedule.Replanned:
		w.checkAddedTasksStay()
	case schedule.Collided:
		w.checkCollision(f)
	case schedule.Picked:
		w.checkPick(f)
	case schedule.Unpicked:
		w.checkLapse(f)
	case schedule.Landed:
		if !w.git.refs[target].holds(w.git.byID[f.To.Commit]) && f.From != f.To.Commit {
			violate("the run has landed %s, which the target does not hold", f.To.Commit)
		}
	}
}

func (w *world) checkLimits() {
	var writers, checks int
	for _, j := range w.state.Running() {
		if t := w.state.Task(j.Worker); j.Kind == job.Work && t != nil && t.Spec.Archetype.Writes() {
			writers++
		} else if j.Kind == job.Validate {
			checks++
		}
	}
	budgets, all := w.state.Plan.Budgets, len(w.state.Running())-max(0, checks-1)
	if writers > budgets.MaxBuilders || all > budgets.MaxSubagents || checks > max(1, budgets.MaxChecks) {
		violate("%d writers, %d checks and %d jobs run at once, under %+v", writers, checks, all, budgets)
	}
}

// checkDelivery holds a landing or a pull request to the promise.
func (w *world) checkDelivery(from, to *commit, tasks []*schedule.Task) {
	if to.files[reportFile] != from.files[reportFile] {
		to = to.parents[0]
	}
	w.checkValidated(to)
	w.checkSettled(from, to)
	w.checkChange(from, to, tasks)
}

// checkChange holds that to adds the accepted work of tasks to from, and nothing else.
func (w *world) checkChange(from, to *commit, tasks []*schedule.Task) {
	if !to.holds(from) {
		violate("%s drops commits of the target", to.Commit)
	}
	w.checkOneMergeEach(from, to, tasks)
	w.checkOnlyPicksLand(tasks)
	var allowed []string
	for _, t := range tasks {
		w.checkCommentsAreAnswered(t)
		allowed = append(allowed, t.Spec.AllowedArtifacts...)
		work := w.git.byID[t.Result().Commit]
		w.checkHeard(t, work)
		switch {
		case t.Status != schedule.TaskPassed || !t.Work.Passed():
			violate("%s lands, and is %s", t.ID, t.Status)
		case len(t.Result().Files) > 0 && !strings.Contains(to.files[t.ID], work.files[t.ID]):
			violate("%s lands as %q, and was accepted as %q", t.ID, to.files[t.ID], work.files[t.ID])
		case slices.Contains(t.Spec.Review, plan.HumanReview) && !w.hasApproved(t, work):
			violate("%s lands work that its human reviewer has not accepted", t.ID)
		}
	}
	for _, path := range to.files.changedFrom(from.files) {
		if !slices.Contains(allowed, path) || strings.Contains(to.files[path], conflictMarker) {
			violate("%s lands as %q, outside the accepted work", path, to.files[path])
		}
	}
}

// checkValidated reads the journal for itself: c's tree has passed the plan's validate
// commands, and has not failed them, unless they are flaky or the target failed them too.
func (w *world) checkValidated(c *commit) {
	var started []schedule.JobStarted
	var green, red bool
	var p *plan.Plan
	var base, redBase string
	for _, event := range w.events {
		switch f := event.Fact.(type) {
		case schedule.Started:
			p, base = f.Plan, f.Base.Tree
		case schedule.Rebased:
			base = f.Base.Tree
		case schedule.Landed:
			base = f.To.Tree
		case schedule.Replanned:
			if !slices.Equal(p.Validate, f.Plan.Validate) {
				green, red = false, false
			}
			p = f.Plan
		case schedule.JobStarted:
			started = append(started, f)
		case schedule.JobFinished:
			j := started[slices.IndexFunc(started, func(j schedule.JobStarted) bool { return j.ID == f.Job })]
			if failed := f.Result.Outcome == job.Failed; j.Kind == job.Validate {
				green = green || j.Tree == c.Tree && f.Result.Outcome == job.Passed
				if j.Tree == base && failed {
					red, redBase = false, base
				} else if j.Tree == redBase && f.Result.Outcome == job.Passed {
					redBase = ""
				}
				red = red || j.Tree == c.Tree && failed && redBase != base
			}
		}
	}
	if !green || red && len(p.Flaky) == 0 {
		violate("tree %s lands; it has passed: %v, and has failed: %v", c.Tree, green, red)
	}
}

func (w *world) checkNothingIsLost() {
	for _, t := range w.state.AllTasks {
		if c := w.git.byID[t.Result().Commit]; c != nil && t.Status == schedule.TaskPassed && !w.git.reachable(c) {
			violate("the accepted work of %s, %s, is unreachable", t.ID, c.Commit)
		}
	}
	for _, c := range w.precious {
		if !w.git.reachable(c) {
			violate("the person's commit %s is unreachable", c.Commit)
		}
	}
}

// checkStatusIsTrue is for a run that has just ended, undisturbed.
func (w *world) checkStatusIsTrue() {
	if w.state.Status != schedule.StatusLanded {
		return
	}
	for _, t := range w.state.Tasks {
		work := w.git.byID[t.Result().Commit]
		switch accepted := t.Status == schedule.TaskPassed && t.Spec.Archetype.Writes(); {
		case t.Status == schedule.TaskPlanned || t.Status == schedule.TaskRunning || t.Landed() != accepted:
			violate("the run has landed, and %s is %s; landed: %v", t.ID, t.Status, t.Landed())
		case accepted && len(t.Result().Files) > 0 && !strings.Contains(w.git.refs[target].files[t.ID], work.files[t.ID]):
			violate("%s counts as landed, and the target is without its work", t.ID)
		}
	}
}

func replay(events []schedule.Event) *schedule.State {
	state := &schedule.State{}
	for _, event := range events {
		if err := state.Apply(event); err != nil {
			violate("the journal does not replay: %v", err)
		}
	}
	return state
}

// reread returns an event as the journal would give it back.
func reread(event schedule.Event) (read schedule.Event) {
	line, err := json.Marshal(event)
	if err == nil {
		err = json.Unmarshal(line, &read)
	}
	if err != nil {
		violate("the journal cannot hold %+v: %v", event, err)
	}
	return read
}

func checkSameState(live, replayed *schedule.State) {
	for _, state := range []*schedule.State{live, replayed} {
		// What a process knows ends with it.
		if err := state.Apply(schedule.Event{Fact: schedule.Asked{}}); err != nil {
			violate("%v", err)
		}
	}
	if !reflect.DeepEqual(live, replayed) {
		violate("the replayed state differs from the live one")
	}
}
