package sim

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/engine"
	"github.com/orch/orch/internal/run/schedule"
)

// background is an effect that is under way.
type background struct {
	effect schedule.Background
	// Of a RunJob: what it is to do, and its result once the work is done.
	job         job.Job
	result      *job.Result
	cancelled   bool
	inbox, read []job.Message
	// Of a MergeBranch.
	allowed     []string
	regenerated []schedule.Hunk
}

func (w *world) begin(effect schedule.Effect) {
	w.tell("effect", effect)
	if _, cancels := effect.(schedule.CancelJob); !cancels && w.durable < len(w.events) {
		violate("%T%+[1]v is performed before the facts that led to it are durable", effect)
	}
	w.mayBeKilled()
}

// Start implements [engine.World].
func (w *world) Start(effect schedule.Background) {
	w.begin(effect)
	if !schedule.KeepsRunGoing(effect) && !w.slow {
		return
	}
	b := &background{effect: effect}
	switch e := effect.(type) {
	case schedule.RunJob:
		b.job = w.state.Describe(e.Job)
	case schedule.MergeBranch:
		b.allowed, _ = w.state.MergeScope(e)
		b.regenerated = w.state.Regenerated(e)
	}
	w.underWay = append(w.underWay, b)
}

func (w *world) step(b *background) engine.Outcome {
	ended := engine.Outcome{Ended: b.effect}
	switch e := b.effect.(type) {
	case schedule.RunJob:
		return w.stepJob(b)
	case schedule.Timer:
		ended.Fact = schedule.TimeUp(e)
	case schedule.CompareDrafts:
		ended.Fact = w.compareDrafts(e)
	case schedule.AwaitQueue:
		ended.Fact = schedule.QueueStirred{}
	case schedule.Notify:
		ended.Fact = schedule.Notified(e)
	case schedule.MergeBranch:
		if w.chance(w.rates.effectFails) {
			ended.Err = errInjected
		} else {
			ended.Fact = w.merge(e, b)
		}
	}
	return ended
}

// Perform implements [engine.World].
func (w *world) Perform(effect schedule.Effect) ([]schedule.Fact, error) {
	w.begin(effect)
	if cancel, ok := effect.(schedule.CancelJob); ok {
		for _, b := range w.underWay {
			b.cancelled = b.cancelled || b.job.ID == cancel.Job
		}
		return nil, nil
	}
	if passOn, ok := effect.(schedule.PassOn); ok {
		w.passOn(passOn)
		return nil, nil
	}
	if _, moves := effect.(schedule.MoveTarget); moves && w.chance(w.rates.person) {
		w.meddleWithTarget()
	}
	if w.chance(w.rates.effectFails) {
		return nil, errInjected
	}
	return w.perform(effect), nil
}

func (w *world) perform(effect schedule.Effect) []schedule.Fact {
	var fact schedule.Fact
	switch e := effect.(type) {
	case schedule.CompareTarget:
		fact = w.compareTarget()
	case schedule.Recover:
		return w.recoverJobs(e)
	case schedule.FindPruned:
		fact = schedule.PrunedFound{Commits: slices.DeleteFunc(w.state.Commits(), func(id string) bool { return !w.git.byID[id].pruned })}
	case schedule.Survey:
		fact = w.survey()
	case schedule.TraceBranch:
		fact = w.traceBranch(e)
	case schedule.KeepFix:
		w.git.refs["fix/"+e.Commit], fact = w.git.byID[e.Commit], schedule.FixKept(e)
	case schedule.TraceTarget:
		tip := w.git.byID[e.Tip]
		fact = schedule.TargetTraced{Tip: tip.Snapshot, Descends: tip.holds(w.git.byID[w.state.Base.Commit]), Gained: []string{e.Tip}}
	case schedule.Publish:
		if e.From != "" && e.From != w.git.id(w.state.IntegrationBranch()) {
			return []schedule.Fact{w.survey()}
		}
		w.git.refs[w.state.IntegrationBranch()], fact = w.git.byID[e.Commit], schedule.Published{Commit: e.Commit}
	case schedule.FindOutputs:
		held := func(path string) bool { return w.git.byID[e.Commit].files[path] != "" }
		fact = schedule.OutputsFound{Commit: e.Commit, Missing: slices.DeleteFunc(slices.Clone(w.state.Plan.RequiredOutputs), held)}
	case schedule.CommitReport:
		on := w.git.byID[e.On]
		fact = schedule.ReportCommitted{On: e.On, Result: w.keep(w.git.commit(on.files.with(reportFile, e.On), on)).Snapshot}
	case schedule.VisitQueue:
		fact = w.visitQueue(e)
	case schedule.SettleBatch:
		fact = w.settleBatch()
	case schedule.LeaveQueue:
		w.queue.Leave(w.member(), w.state.Verdicts(), false)
		fact = schedule.QueueLeft{}
	case schedule.MoveTarget:
		fact = w.moveTarget(w.git.byID[e.From], w.git.byID[e.To])
	case schedule.InspectLanding:
		fact = schedule.LandingInspected{Begun: w.halfLanded, Tip: w.git.id(target)}
	case schedule.PreparePush:
		fact = w.preparePush(e)
	case schedule.Propose:
		w.checkPushes(e.Commit)
		w.pullRequest, fact = w.keep(w.git.byID[e.Commit]), schedule.Proposed{Detail: "opened"}
		tasks, _ := w.state.Accepted()
		w.checkDelivery(w.git.byID[w.state.Base.Commit], w.pullRequest, tasks)
		w.checkStack(tasks)
	default:
		violate("the simulator cannot perform %T", effect)
	}
	return []schedule.Fact{fact}
}

func (w *world) keep(c *commit) *commit {
	w.git.refs["kept/"+c.Commit] = c
	return c
}

func (w *world) merge(e schedule.MergeBranch, b *background) schedule.Merged {
	onto, work := w.git.byID[e.Key.Onto], w.git.byID[e.Key.Commit]
	if onto.pruned || work.pruned {
		violate("%+v needs a commit that git has collected", e)
	}
	base := w.git.byID[e.Key.Base]
	if base == nil {
		base = w.git.mergeBase(onto, work)
	}
	tree, conflicts := mergeFiles(base.files, onto.files, work.files)
	if e.Resolution != "" {
		tree, conflicts = w.git.byID[w.state.Job(e.Resolution).Result.Commit].files, nil
	}
	tree, conflicts, settled := w.settle(e, tree, conflicts)
	merged := schedule.Merged{Worker: e.Worker, Key: e.Key, ResolvedBy: e.Resolution, Settled: append(settled, b.regenerated...)}
	for _, path := range conflicts {
		merged.Conflicts = append(merged.Conflicts, schedule.Conflict{Path: path, Kind: "content"})
	}
	if len(conflicts) == 0 {
		merged.Violations = violations(tree.changedFrom(onto.files), b.allowed)
	}
	if e.Key.Rebase {
		work = w.git.commit(tree, onto)
	}
	parents := []*commit{onto, work}
	if e.Key.Squash || len(conflicts) > 0 {
		parents = parents[:1]
	}
	merged.Result = w.keep(w.git.commit(tree, parents...)).Snapshot
	return merged
}

func (w *world) recoverJobs(e schedule.Recover) (facts []schedule.Fact) {
	for _, j := range w.state.Running() {
		result := job.Result{Outcome: job.Interrupted}
		if saved := w.git.id(saveRef(j.ID)); saved != "" && j.Kind == job.Work {
			result.Base, result.Commit = j.Start, saved
		}
		if !e.KeepJobs {
			facts = append(facts, schedule.JobFinished{Job: j.ID, Result: result})
		}
	}
	return append(facts, schedule.Recovered{})
}

func (w *world) survey() schedule.Surveyed {
	tip := w.git.refs[w.state.IntegrationBranch()]
	found := schedule.Surveyed{Branches: map[string]string{}, Integration: schedule.IntegrationBranch{
		Tip: w.git.id(w.state.IntegrationBranch()), OnTarget: w.git.byID[w.state.Base.Commit].holds(tip), Checkout: w.integrationCheckout,
	}}
	for _, t := range w.state.Tasks {
		found.Branches[t.ID] = w.git.id(w.state.Branch(t))
	}
	return found
}

func (w *world) traceBranch(e schedule.TraceBranch) schedule.BranchTraced {
	tip, onto := w.git.byID[e.Tip], w.git.byID[e.Target]
	fork := w.git.mergeBase(tip, onto)
	traced, latest := schedule.BranchTraced{TraceBranch: e, Commits: w.git.between(onto, tip), Empty: fork.Tree == tip.Tree}, fork
	for _, id := range w.state.SquashedAncestors(w.state.Task(e.Worker)) {
		if c := w.git.byID[id]; tip.holds(c) && c.holds(latest) && c != fork {
			traced.Since, latest = id, c
		}
	}
	return traced
}

func (w *world) moveTarget(from, to *commit) schedule.MoveEnded {
	switch tip := w.git.refs[target]; {
	case tip != from:
		w.halfLanded = false
		return schedule.MoveEnded{Tip: tip.Commit, Arrived: tip.holds(to)}
	case w.dirty && !w.halfLanded:
		return schedule.MoveEnded{Tip: tip.Commit, Obstacle: "your files are in the way"}
	}
	var tasks []*schedule.Task
	for _, id := range w.state.Landing.Workers {
		tasks = append(tasks, w.state.Task(id))
	}
	w.checkDelivery(from, to, tasks)
	w.halfLanded = true
	w.mayBeKilled()
	w.git.refs[target], w.halfLanded = to, false
	return schedule.MoveEnded{Tip: to.Commit, Arrived: true}
}

func (w *world) compareTarget() schedule.Fact {
	if w.state.Landing != nil || len(w.state.Running()) > 0 {
		return schedule.TargetCompared{}
	}
	tip := w.git.refs[target]
	if change, tasks := w.state.Proposal(); len(tasks) > 0 && tip.holds(w.mergedAs[change.Commit]) {
		return w.state.ProposalMerged(w.mergedAs[change.Commit].Snapshot)
	}
	var lost schedule.Lost
	for _, delivery := range w.state.Deliveries() {
		for _, t := range delivery.Work {
			if tip.files[t.ID] != w.git.byID[t.Result().Commit].files[t.ID] {
				lost.Workers = append(lost.Workers, t.ID)
			}
		}
	}
	if len(lost.Workers) > 0 {
		return lost
	}
	return schedule.TargetCompared{}
}
