package sim

import (
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

// play is a person's day: they start the run again and again, with something else
// in between, until the troubles are used up. Then they see it through.
func (w *world) play() {
	for range 8 {
		asked := pick(w.rand,
			schedule.Asked{Retry: true}, schedule.Asked{Retry: true, Notes: []string{"a warning"}}, schedule.Asked{AsShown: true},
			schedule.Asked{Retry: true, Invoked: schedule.Invocation{NoLand: true, Task: pick(w.rand, "", "w0")}},
			schedule.Asked{Retry: true, Invoked: schedule.Invocation{Through: archetypes.Build}})
		w.process(asked)
		for w.chance(0.7) && w.state.Status != schedule.StatusUndone {
			w.meddle(false)
		}
		if w.troubles == 0 || w.state.Status == schedule.StatusUndone {
			break
		}
	}
	w.troubles = 0
	if w.state.Status != schedule.StatusUndone {
		w.seeThrough()
	}
}

// seeThrough gives the run all that it waits for, until it has ended.
func (w *world) seeThrough() *world {
	for range 100 {
		undisturbed := w.process(schedule.Asked{Retry: true})
		if !undisturbed && slices.Contains([]schedule.Status{schedule.StatusRunning, schedule.StatusWaiting, schedule.StatusInterrupted}, w.state.Status) {
			continue
		}
		switch w.state.Status {
		case schedule.StatusLanded, schedule.StatusProposed, schedule.StatusBlocked, schedule.StatusAborted:
			w.checkStatusIsTrue()
			return w
		case schedule.StatusWaiting:
			if !w.attend() {
				violate("the run waits (%s), and there is nothing for a person to do", w.state.Detail)
			}
		default:
			violate("the run is %s for no cause", w.state.Status)
		}
	}
	violate("the run does not end: %s", w.state.Detail)
	return w
}

// attend does what a waiting run asks for, and reports whether there was anything.
func (w *world) attend() (attended bool) {
	attended, w.dirty = w.dirty, false
	if limit := w.plan.Budgets.MaxCostUSD; limit > 0 && w.state.CostUSD >= limit {
		w.edit(func(p *plan.Plan) { p.Budgets.MaxCostUSD = 0 })
		attended = true
	}
	attended = w.attendToPicks() || attended
	for _, t := range w.state.Tasks {
		if t.Status != schedule.TaskBlocked {
			continue
		}
		attended = true
		switch t.Reason {
		case job.ReasonQuestion, job.ReasonMessage:
			w.send(schedule.Answer{Worker: t.ID, Text: "yes"}, false)
		case job.ReasonApproval:
			w.send(schedule.Approve{Worker: t.ID, Tree: t.Result().Tree}, false)
		case job.ReasonAttached:
			w.leave(t, false)
		case job.ReasonConflict:
			w.send(schedule.Abort{Worker: t.ID}, false)
		default: // running again lifts it
		}
	}
	return attended
}

// send is `orch answer` and its like. It reports whether the request applied.
func (w *world) send(request schedule.Request, live bool) bool {
	facts, err := w.state.Grant(request)
	if err != nil {
		return false
	}
	w.tell("request", request)
	if live {
		data, err := schedule.MarshalRequest(request)
		if err == nil {
			request, err = schedule.UnmarshalRequest(data)
		}
		if err != nil {
			violate("the inbox cannot hold %+v: %v", request, err)
		}
		w.inbox = append(w.inbox, request)
		return true
	}
	for _, fact := range facts {
		w.append(fact)
	}
	w.durable = len(w.events)
	if _, aborts := request.(schedule.Abort); aborts && w.state.Status == schedule.StatusRunning {
		w.process(schedule.Asked{WindDown: true})
	}
	return true
}

// meddle does one thing that a person may do at any time.
func (w *world) meddle(live bool) {
	t := pick(w.rand, w.state.AllTasks...)
	if t.Group != nil && oneIn(w.rand, 3) {
		w.meddleWithGroup(t, live)
		return
	}
	if oneIn(w.rand, 4) {
		w.steer(t, live)
		return
	}
	switch w.rand.IntN(16) {
	case 0:
		w.send(schedule.Answer{Worker: t.ID, Text: "yes"}, live)
	case 1, 2:
		w.send(schedule.Approve{Worker: t.ID, Tree: t.Result().Tree}, live)
	case 3:
		if oneIn(w.rand, 2) {
			w.comment(t, live)
		} else {
			w.send(schedule.Revise{Worker: t.ID, Text: "again"}, live)
		}
	case 4:
		w.send(pick[schedule.Request](w.rand, schedule.Reject{Worker: t.ID, Text: "no"}, schedule.Abort{Worker: t.ID}, schedule.Abort{}), live)
	case 5:
		if oneIn(w.rand, 2) {
			w.addTask(t, live)
		} else {
			w.allow(t, live)
		}
	case 6, 7, 8:
		w.fix(t, live)
	case 9, 10, 11:
		w.meddleWithTarget()
	case 12:
		w.useIntegrationBranch()
	default:
		if !live {
			w.meddleAtRest(t)
		}
	}
}

// fix commits to a task's branch, as in the worktree that `orch open` gives.
func (w *world) fix(t *schedule.Task, live bool) {
	branch := w.state.Branch(t)
	tip := w.git.refs[branch]
	if tip == nil {
		return
	}
	opened := !live && w.send(schedule.Open{Worker: t.ID, Commit: tip.Commit}, false)
	if !opened && (t.Status == schedule.TaskRunning || t.Spec.Branch == "" && !t.Landed() && !t.Work.Passed()) {
		return
	}
	tree, parents := tip.files, []*commit{tip}
	if opened && oneIn(w.rand, 2) {
		before := w.git.byID[w.state.Before(t).Commit]
		var conflicts []string
		tree, conflicts = mergeFiles(w.git.mergeBase(before, tip).files, tree, before.files)
		for _, path := range conflicts {
			tree[path] = "settled by hand"
		}
		parents = append(parents, before)
	}
	fixed := w.git.commit(tree.with(t.ID, "fixed by hand "+tip.Commit), parents...)
	w.git.refs[branch] = fixed
	w.tell("person", "commits "+fixed.Commit+" to "+branch)
}

func (w *world) meddleWithTarget() {
	tip := w.git.refs[target]
	switch choice := w.rand.IntN(6); {
	case w.halfLanded: // the checkout is locked
	case choice == 0:
		w.dirty = !w.dirty
	case choice == 1 && len(tip.parents) > 0 && w.byPerson[tip]:
		w.git.refs[target] = tip.parents[0]
	default:
		w.commitToTarget(tip.files.with(pick(w.rand, "mate", "mate", sharedFile), "by a teammate "+tip.Commit), tip)
	}
	w.tell("person", "has the target at "+w.git.id(target))
}

func (w *world) commitToTarget(tree files, parents ...*commit) *commit {
	c := w.keep(w.git.commit(tree, parents...)) // as the reflog does
	w.git.refs[target], w.byPerson[c] = c, len(tree.changedFrom(parents[0].files)) == 1 && len(parents) == 1
	return c
}

func (w *world) useIntegrationBranch() {
	branch := w.state.IntegrationBranch()
	if tip := w.git.refs[branch]; tip != nil && w.state.Integration != "" && oneIn(w.rand, 2) {
		w.git.refs[branch] = w.git.commit(tip.files.with("forbidden", "by hand"), tip)
		w.precious = append(w.precious, w.git.refs[branch])
	} else if tip != nil {
		w.integrationCheckout = pick(w.rand, "", "/checkout")
	}
}

// meddleAtRest does something that only counts, or only works, between processes.
func (w *world) meddleAtRest(t *schedule.Task) {
	tip, landed := w.git.refs[target], w.state.Status == schedule.StatusLanded
	var last schedule.Landed
	if landed {
		last = w.state.Landings[len(w.state.Landings)-1]
	}
	switch choice := w.rand.IntN(4); {
	case w.state.Status == schedule.StatusProposed && choice < 3:
		w.mergePullRequest()
	case landed && last.From != last.To.Commit && tip.Commit == last.To.Commit && choice < 3:
		from := w.git.byID[last.From]
		if choice == 0 {
			w.byPerson[w.commitToTarget(from.files, tip)] = false
		} else {
			w.git.refs[target] = from
		}
		w.keep(tip)
		w.tell("person", "takes the landing back, to "+w.git.id(target))
		if choice == 2 {
			w.append(schedule.Undone{Commit: from.Commit})
			w.durable = len(w.events)
		}
	case choice == 3 && w.state.Status != schedule.StatusRunning && w.state.Landing == nil && oneIn(w.rand, 2):
		w.discardWork(t)
	default:
		w.editPlan(t)
	}
}

func (w *world) mergePullRequest() {
	change, _ := w.state.Proposal()
	tip := w.git.refs[target]
	tree, conflicts := mergeFiles(w.git.mergeBase(tip, w.pullRequest).files, tip.files, w.pullRequest.files)
	if len(conflicts) == 0 && w.mergedAs[change.Commit] == nil && w.pullRequest.holds(w.git.byID[change.Commit]) {
		merged := w.commitToTarget(tree, pick(w.rand, []*commit{tip}, []*commit{tip, w.pullRequest})...)
		w.mergedAs[change.Commit], w.byPerson[merged] = merged, false
		w.tell("person", "merges the pull request as "+merged.Commit)
	}
}

// discardWork deletes the refs of a failed task's work, and has git collect it.
func (w *world) discardWork(t *schedule.Task) {
	if t.Status != schedule.TaskFailed || t.Spec.Branch != "" || w.fixed[t.ID] {
		return
	}
	delete(w.git.refs, w.state.Branch(t))
	for _, j := range t.Jobs {
		delete(w.git.refs, saveRef(j.ID))
	}
	w.git.collect()
	w.tell("person", "discards the work of "+t.ID)
}

func (w *world) edit(change func(*plan.Plan)) {
	edited := *w.plan
	edited.Workers = slices.Clone(edited.Workers)
	change(&edited)
	w.plan = &edited
}

func (w *world) editPlan(t *schedule.Task) {
	i := slices.IndexFunc(w.plan.Workers, func(spec plan.Worker) bool { return spec.ID == t.ID })
	needed := slices.ContainsFunc(w.plan.Workers, func(spec plan.Worker) bool { return slices.Contains(spec.DependsOn, t.ID) })
	w.edit(func(p *plan.Plan) {
		switch choice := w.rand.IntN(6); {
		case i < 0 || choice == 0:
			p.Validate = append(slices.Clip(p.Validate), "more")
		case choice == 1:
			p.Reviewers = map[string]plan.Reviewer{"lint": {Run: p.Reviewers["lint"].Run + " more"}}
		case choice == 2 && !needed && len(p.Workers) > 1:
			p.Workers = slices.Delete(p.Workers, i, i+1)
		case choice == 3:
			w.rand.Shuffle(len(p.Workers), func(i, j int) { p.Workers[i], p.Workers[j] = p.Workers[j], p.Workers[i] })
		case choice == 4 && p.Workers[i].Archetype.Writes():
			p.Workers[i].Verification = append(slices.Clip(p.Workers[i].Verification), "more")
		default:
			p.Workers[i].Goal = pick(w.rand, good, collides)
		}
	})
}
