package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// Adopts reports whether tip, where w's branch is now, was made outside the run
// and has yet to go through the gates.
func (w *Worker) Adopts(tip string) bool {
	if w.Spec.Branch != "" {
		return tip != "" && tip != w.tip
	}
	return !w.Landed && w.MovedByHand(tip)
}

// MovedByHand reports whether a person has put the branch that orch made for w at tip.
func (w *Worker) MovedByHand(tip string) bool {
	return w.branchAt != "" && tip != w.branchAt && tip != w.lastAdopted && !w.redid(tip)
}

// Offered lists what w's branch was opened with, the latest last.
func (w *Worker) Offered() []Opened { return w.offered }

// AwaitsCheck reports whether w has commits made outside the run that are still to be judged.
func (w *Worker) AwaitsCheck() bool {
	return w.tip != "" && !w.standing && (w.Status == WorkerPlanned || w.Status == WorkerSkipped)
}

// Since is what the latest [Adopted] said.
func (w *Worker) Since() string { return w.since }

// Bygones returns the commits that w's branch may build on, and that are not its
// to land though the target's history may lack them: they were squashed, or dropped.
func (s *State) Bygones(w *Worker) []string {
	commits := []string{w.since, w.landedWork}
	for _, id := range w.Spec.DependsOn {
		commits = append(commits, s.workers[id].landedWork)
	}
	unlanded := func(input Input) bool {
		source := s.workers[input.Worker]
		return source == nil || source.landedWork != input.Commit
	}
	if s.rewritten || s.Plan.Merge.History == plan.HistoryLinear {
		for _, offer := range w.offered {
			commits = append(commits, offer.On)
		}
		if !slices.ContainsFunc(w.inputs(), unlanded) {
			commits = append(commits, w.Result().Base)
		}
	}
	return slices.DeleteFunc(commits, func(commit string) bool { return commit == "" })
}

// redid reports whether w has done its task again since commit was its work. Its
// branch stays there if a person has it checked out, and that is no fix of theirs.
func (w *Worker) redid(commit string) bool {
	again := false
	for _, j := range slices.Backward(w.Jobs) {
		if j.Result != nil && j.Result.Commit == commit {
			return again
		}
		again = again || j.Kind == job.Work
	}
	return false
}

// Lineage returns the Extends and BuiltOn of an [Adopted] commit, given what that holds.
func (w *Worker) Lineage(holds func(commit string) bool) (extends []string, builtOn []Input) {
	var startedFrom []Input
	for _, j := range w.Jobs {
		if j.Result != nil && holds(j.Result.Commit) && !slices.Contains(extends, j.Result.Commit) {
			extends = append(extends, j.Result.Commit)
		}
		if j.Kind == job.Work {
			startedFrom = j.Inputs
		}
	}
	for _, offer := range w.offered {
		for _, input := range offer.Inputs {
			merged := holds(offer.On) || holds(input.Commit) && !slices.Contains(startedFrom, input)
			if merged && !slices.Contains(builtOn, input) {
				builtOn = append(builtOn, input)
			}
		}
	}
	return extends, builtOn
}

// refuseCarrier keeps w's tip from carrying in work that has been withdrawn since
// a person merged it there, and reports whether it would have.
func (p *pass) refuseCarrier(w *Worker) bool {
	i := slices.IndexFunc(w.builtOn, func(input Input) bool { return !p.workers[input.Worker].standsBy(input.Commit) })
	if i < 0 {
		return false
	}
	detail := "it holds work of " + w.builtOn[i].Worker + " that no longer stands"
	if w.Spec.Branch == "" {
		p.decide(Invalidated{Worker: w.ID, Detail: detail})
	} else {
		p.decide(Refused{Worker: w.ID, Reason: job.ReasonDependency, Detail: detail + ": take that merge out of the branch"})
	}
	return true
}

// standsBy reports whether commit is w's work, or a part of it. w may be nil.
func (w *Worker) standsBy(commit string) bool {
	if w == nil || w.offers() == "" {
		return false
	}
	return w.offers() == commit || w.tip != "" && slices.Contains(w.extends, commit)
}
