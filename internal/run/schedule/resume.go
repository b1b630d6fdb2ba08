package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// takeUp does what a process does first, and reports whether the run is now its to drive.
func (p *pass) takeUp() bool {
	// A landing that a killed process had begun is finished under the old plan.
	resume := p.process.Resume || p.Status == StatusLanded && p.process.Plan != nil
	switch {
	case !resume && p.process.recovered:
		return !p.process.WindDown || p.halt != nil
	case p.process.interrupted != nil:
	case resume && !p.process.compared:
		p.want(CompareTarget{})
	case resume && !p.hasMoreToDo():
	case !p.process.recovered:
		p.want(p.recovery())
	case p.process.pruned == nil:
		p.want(FindPruned{})
	case p.withdrawLanding():
		p.resume()
	}
	return false
}

func (s *State) recovery() Recover {
	// Jobs on other machines have gone on meanwhile, and are of use if they still fit the run.
	remote := s.Plan.Remote.Git != ""
	if s.process.WindDown {
		return Recover{KeepJobs: remote && s.halt == nil && !slices.ContainsFunc(s.running, s.mustStop)}
	}
	// Landing a run that has passed everything needs no server.
	return Recover{KeepJobs: remote && s.process.Plan == nil && len(s.running) > 0, Connect: s.process.Retry || len(s.running) > 0}
}

// hasMoreToDo reports whether anything has not landed, or has changed since.
// A run of which that is not so is left as it is, but for notes.
func (p *pass) hasMoreToDo() bool {
	if !p.Done() || p.process.Plan != nil {
		return true
	}
	for _, t := range p.Tasks {
		if tip := p.process.Branches[t.ID]; t.Adopts(tip) {
			traced, known := p.trace(t, tip)
			if !known || !traced.Empty {
				return known
			}
		}
	}
	if p.surveyed() {
		p.noteLateFixes()
	}
	return false
}

// NotTakenUp reports whether the process has left the run as it was: it found
// nothing to do, or was interrupted first.
func (s *State) NotTakenUp() bool { return s.process.Resume }

// Done reports whether everything in the plan has landed.
func (s *State) Done() bool {
	return s.Status == StatusLanded && !slices.ContainsFunc(s.Tasks, func(t *Task) bool {
		return t.Status != TaskPassed || t.Spec.Archetype.Writes() && !t.Landed()
	})
}

// resume has the run go on. Both of its decisions judge the run as it stopped.
func (p *pass) resume() {
	resumed := Resumed{Invoked: p.process.Invoked}
	resumed.Pruned = where(p.mergeCommits(), func(commit string) bool { return slices.Contains(p.process.pruned.Commits, commit) })
	if p.Landing != nil {
		p.decide(resumed)
		return
	}
	resumed.Retry, resumed.Renewed = p.renewals()
	if resumed.Retry {
		resumed.Red = p.redTrees()
	}
	p.decide(resumed)
	if p.process.Plan != nil {
		p.decide(p.replan(p.process.Plan))
	}
}

// renewals says whether the run starts on a new try, and which tasks get their
// attempts again. A crash is no request to try again: the run goes on as if undisturbed.
func (s *State) renewals() (newTry bool, ids []string) {
	retry := s.process.Retry && s.Status != StatusRunning
	ended := slices.Contains([]Status{StatusBlocked, StatusLanded, StatusProposed, StatusAborted}, s.Status)
	for _, t := range s.Tasks {
		// These verdicts rest on the other tasks, and hold until the run ends. So does the failure
		// of a task that needs approval: two of those would make the run wait for ever, by turns.
		holds := t.givenUp() || t.Reason == job.ReasonConflict || t.Reason == job.ReasonValidation || t.Spec.Approval
		// A person's no must take effect once before running again lifts it.
		rejectionPending := t.givenUp() && slices.Contains(s.refusedSinceStop, t.ID)
		// An agent's usage limit lifts by itself, and the hook that refused a message may have been mended.
		paused := t.Status == TaskBlocked && (t.Reason == job.ReasonAgent || t.Reason == job.ReasonMessage)
		if paused || retry && t.Status == TaskFailed && !t.DroppedOut() && (ended && !rejectionPending || !holds) {
			ids = append(ids, t.ID)
		}
	}
	return retry && ended, ids
}

// Commits lists the commits that the run may still need.
func (s *State) Commits() []string {
	commits := s.mergeCommits()
	for _, t := range s.AllTasks {
		if !t.outcome().Landed() {
			commits = append(commits, t.Result().Commit, t.carry().Commit)
		}
	}
	return slices.DeleteFunc(commits, func(commit string) bool { return commit == "" })
}

func (s *State) mergeCommits() []string {
	return text.Each(s.Merges, func(m *Merge) string { return m.Result.Commit })
}

// catchUp brings the run into line with the plan and the repository as the
// process found them, and reports whether it is.
func (p *pass) catchUp() bool {
	if p.process.Plan != nil {
		p.decide(p.replan(p.process.Plan))
		return false
	}
	if !p.invalidatePruned() || !p.followTarget() {
		return false
	}
	if p.process.working {
		return true
	}
	for _, note := range p.process.Notes {
		p.note("%s", note)
	}
	return !p.decided() && p.adoptBranches()
}

// invalidatePruned sends back the tasks whose work git has collected, and reports whether there is none.
func (p *pass) invalidatePruned() bool {
	if p.process.pruned == nil || p.process.working {
		return true
	}
	for _, t := range p.AllTasks {
		if pruned := p.process.pruned.Commits; !t.Landed() && (slices.Contains(pruned, t.Result().Commit) || slices.Contains(pruned, t.carry().Commit)) {
			p.decide(Invalidated{Worker: t.ID, Detail: "its earlier work is no longer in the repository"})
		}
	}
	return !p.decided()
}
