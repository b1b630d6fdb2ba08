package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// adoptBranches takes in the work that was done outside the run: the plan's
// `branch` workers, and what a person has committed to a task's own branch. It
// reports whether there is none left.
func (p *pass) adoptBranches() bool {
	if !p.surveyed() {
		return false
	}
	for _, t := range p.Tasks {
		tip := p.process.survey.Branches[t.ID]
		if t.Spec.Branch != "" {
			tip = p.process.Branches[t.ID] // where it was when its scope was chosen
		}
		if tip != "" && (t.Adopts(tip) || t.awaitsCheck()) && !p.adopt(t, tip) {
			return false
		}
	}
	p.noteLateFixes()
	p.noteTakenOverIntegration()
	return !p.decided()
}

// adopt reports whether tip needs no adopting, and otherwise takes a step towards that.
func (p *pass) adopt(t *Task, tip string) bool {
	traced, known := p.trace(t, tip)
	fix := KeepFix{Worker: t.ID, Commit: tip}
	switch {
	case !known:
		return false
	case t.Landed() && traced.Empty, !t.Adopts(tip) && traced.Since == t.adoption().Since:
		return true
	case t.Spec.Branch == "" && p.process.keptFix != FixKept(fix):
		p.want(fix) // the branch is not enough: it moves if the task is done again
		return false
	}
	adopted := Adopted{Worker: t.ID, Commit: tip, Since: traced.Since}
	adopted.Extends, adopted.BuiltOn = t.lineage(traced.Commits)
	p.decide(adopted)
	if t.Spec.Branch != "" && len(traced.Unpulled) > 0 {
		p.note("%s also brings %s that %s has yet to pull, and they are held to its scope; update %[3]s first to leave them out: %s",
			t.Spec.Branch, text.Count(len(traced.Unpulled), "commit"), p.Plan.Target, text.List(traced.Unpulled, 10))
	}
	return false
}

// surveyed reports whether the run's branches have been read, and asks for that if not.
func (p *pass) surveyed() bool {
	if p.process.survey == nil {
		p.want(Survey{})
	}
	return p.process.survey != nil
}

// trace returns the history of tip, or asks for it.
func (p *pass) trace(t *Task, tip string) (BranchTraced, bool) {
	effect := TraceBranch{Worker: t.ID, Tip: tip, Target: p.process.Target}
	traced, known := p.process.branches[effect]
	if !known {
		p.want(effect)
	}
	return traced, known
}

func (p *pass) noteLateFixes() {
	for _, t := range p.Tasks {
		if tip := p.process.survey.Branches[t.ID]; tip != "" && t.Spec.Branch == "" && t.Landed() && t.MovedByHand(tip) {
			p.note("%s has moved since it landed, and the run leaves it alone: its commits after %s have not landed", p.Branch(t), text.ShortID(t.Result().Commit))
		}
	}
}

// noteMovedBranches names the plan's branches that have moved during the run.
func (p *pass) noteMovedBranches() {
	for _, t := range p.Tasks {
		if tip := p.process.survey.Branches[t.ID]; t.Spec.Branch != "" && !t.Landed() && t.Adopts(tip) {
			p.note("%s moved to %s during the run, and what is new there does not land; running again takes it through the gates", t.Spec.Branch, text.ShortID(tip))
		}
	}
}

// adoption returns the commit from outside the run that is the task's work, or the zero value.
// A person's fix stops being that once it is refused or outdated, or the task starts over.
func (t *Task) adoption() Adopted {
	ends := func(f taskFact) bool {
		return is[Refused](f) || is[Outdated](f) || is[SentBack](f) || startsOver(f) && !is[Adopted](f)
	}
	if t.Spec.Branch != "" {
		return latest[Adopted](t.history)
	}
	return latest[Adopted](t.since(ends))
}

// Adopted reports whether the task's work is commits made outside the run.
func (t *Task) Adopted() bool { return t.adoption().Commit != "" }

// awaitsCheck reports whether the task has adopted commits that are still to be judged.
func (t *Task) awaitsCheck() bool {
	return (t.Status == TaskPlanned || t.Status == TaskSkipped) && !t.Current().stands() && t.Adopted()
}

// unlandedFix is the latest commit of a person's on the task's own branch, unless the task has landed since.
func (t *Task) unlandedFix() string { return latest[Adopted](t.since(is[landed])).Commit }

// Adopts reports whether tip, where the task's branch is now, was made outside
// the run and has yet to go through the gates.
func (t *Task) Adopts(tip string) bool {
	if t.Spec.Branch != "" {
		return tip != "" && tip != t.adoption().Commit
	}
	return tip != "" && !t.Landed() && t.MovedByHand(tip)
}

// MovedByHand reports whether a person has put the branch that orch made for the task at tip.
func (t *Task) MovedByHand(tip string) bool {
	return t.branchTip != "" && tip != t.branchTip && tip != latest[Adopted](t.history).Commit && !t.redoneSince(tip)
}

// redoneSince reports whether the task has been done again since commit was its
// work. Its branch stays there if a person has it checked out, and that is no fix of theirs.
func (t *Task) redoneSince(commit string) bool {
	again := false
	for _, j := range slices.Backward(t.Jobs) {
		if j.Result != nil && j.Result.Commit == commit {
			return again
		}
		again = again || j.movesBranch()
	}
	return false
}

// Offered lists what the task's branch was opened with, the latest last.
func (t *Task) Offered() []Opened { return all[Opened](t.history) }

// SquashedAncestors returns the commits that t's branch may build on, and that are not
// its to land though the target's history may lack them: they were squashed, or dropped.
// Measured from git's merge base, the branch would be blamed for their changes, and bring them back.
func (s *State) SquashedAncestors(t *Task) []string {
	commits := []string{t.adoption().Since, t.landedCommit()}
	for _, id := range t.Spec.DependsOn {
		commits = append(commits, s.tasks[id].landedCommit())
	}
	unlanded := func(input Input) bool {
		source := s.tasks[input.Worker]
		return source == nil || source.landedCommit() != input.Commit
	}
	rebased := func(m *Merge) bool { return m.Key.Rebase }
	if s.rewritten || s.Plan.Merge.History == plan.HistoryLinear || slices.ContainsFunc(s.Merges, rebased) {
		for _, offer := range t.Offered() {
			commits = append(commits, offer.On)
		}
		if !slices.ContainsFunc(t.inputs(), unlanded) {
			commits = append(commits, t.Result().Base)
		}
	}
	return slices.DeleteFunc(commits, func(commit string) bool { return commit == "" })
}

// lineage returns the Extends and BuiltOn of an [Adopted] commit that holds the given commits.
func (t *Task) lineage(commits []string) (extends []string, builtOn []Input) {
	holds := func(commit string) bool { return slices.Contains(commits, commit) }
	var startedFrom []Input
	for _, j := range t.Jobs {
		if j.Result != nil && holds(j.Result.Commit) && !slices.Contains(extends, j.Result.Commit) {
			extends = append(extends, j.Result.Commit)
		}
		if j.movesBranch() {
			startedFrom = j.Inputs
		}
	}
	for _, offer := range t.Offered() {
		for _, input := range offer.Inputs {
			merged := holds(offer.On) || holds(input.Commit) && !slices.Contains(startedFrom, input)
			if merged && !slices.Contains(builtOn, input) {
				builtOn = append(builtOn, input)
			}
		}
	}
	return extends, builtOn
}

// carriesWithdrawnWork returns the refusal of t's adopted commit if that holds
// work which has been withdrawn since a person merged it there, and else nil.
func (s *State) carriesWithdrawnWork(t *Task) Fact {
	for _, input := range t.adoption().BuiltOn {
		if s.tasks[input.Worker].includes(input.Commit) {
			continue
		}
		detail := "it holds work of " + input.Worker + " that no longer stands"
		if t.Spec.Branch == "" {
			return t.outdate(detail)
		}
		return Refused{Worker: t.ID, Reason: job.ReasonDependency, Detail: detail + ": take that merge out of the branch"}
	}
	return nil
}

// includes reports whether commit is the task's work, or a part of it. t may be nil.
func (t *Task) includes(commit string) bool {
	if t == nil || t.output() == "" {
		return false
	}
	return t.output() == commit || slices.Contains(t.adoption().Extends, commit)
}
