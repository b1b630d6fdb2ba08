package schedule

import (
	"cmp"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
)

// Describe spells out a job that has just started, for an executor.
func (s *State) Describe(id job.ID) job.Job {
	started := s.jobs[id]
	j := job.Job{ID: id, Kind: started.Kind, Run: s.Run, Attempt: started.Attempt, Plan: *s.Plan, Start: started.Start, Subject: started.Subject}
	j.Plan.Workers, j.Target = nil, s.Base.Commit
	if limit := s.Plan.Budgets.MaxCostUSD; limit > s.CostUSD {
		j.CostLeftUSD = limit - s.CostUSD
	}
	w := s.workers[started.Worker]
	if w != nil {
		j.Worker = w.Spec
		j.Briefing = job.Briefing{Findings: s.findingsFor(w), Answers: slices.Clone(w.Answers)}
	}

	switch started.Kind {
	case job.Work:
		j.Branch = s.Branch(w)
		j.Briefing.Previous, j.Briefing.Gaps = slices.Clone(w.Feedback), s.gapsFor(w)
		if w.Spec.Agent != "" && w.Spec.Archetype.Writes() {
			j.Carry = w.carry
		}
	case job.Review:
		j.Briefing.Role, j.Briefing.Prior = started.Role, s.priorReview(started)
		j.Briefing.Builders = s.authors(w)
		if w != nil {
			j.Briefing.Checks = w.Result().Checks
		} else if validation := s.Validation(started.Tree); validation != nil {
			j.Briefing.Checks = validation.Result.Checks
		}
	case job.Resolve:
		m := s.merges[started.Merge]
		j.Worker, _ = s.resolver(started.Role, w, m)
		j.Briefing.Role, j.Conflicted = started.Role, m.paths()
	case job.Consult:
		j.Briefing.Question = cmp.Or(w.Result().Report.Question, w.Result().Detail)
	case job.Check, job.Validate:
	}
	return j
}

// authors returns who did the work of w or, if that is nil, of all accepted writers.
func (s *State) authors(w *Worker) []string {
	var names []string
	for _, other := range s.order {
		if other == w || w == nil && other.Status == WorkerPassed && other.Spec.Archetype.Writes() {
			names = append(names, other.Result().Executor)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// MergeScope is what a merge may change on the target.
func (s *State) MergeScope(effect MergeBranch) (allowed, forbidden []string) {
	w := s.workers[effect.Worker]
	allowed = w.Spec.AllowedArtifacts
	if effect.Resolution != "" {
		resolver, _ := s.resolver(s.jobs[effect.Resolution].Role, w, s.merges[effect.Key])
		allowed = slices.Concat(allowed, resolver.AllowedArtifacts)
	}
	return allowed, w.Spec.ForbiddenArtifacts
}

// seesAll reports whether w works on the merged result of the earlier phases.
func (w *Worker) seesAll() bool { return archetypes.Build.Before(w.Spec.Archetype.Phase()) }

func (w *Worker) precedes(other *Worker) bool {
	return w.Spec.Archetype.Phase().Before(other.Spec.Archetype.Phase())
}

func (s *State) findingsFor(w *Worker) []job.WorkerReport {
	var findings []job.WorkerReport
	for _, other := range s.order {
		if other.Status != WorkerPassed || other.Report.Type == "" {
			continue
		}
		informs := other.Spec.Archetype == archetypes.Explorer || w.seesAll()
		if informs && other.precedes(w) || slices.Contains(w.Spec.DependsOn, other.ID) {
			findings = append(findings, job.WorkerReport{Worker: other.ID, Report: other.Report})
		}
	}
	return findings
}

func (s *State) gapsFor(w *Worker) []job.Gap {
	if !w.seesAll() {
		return nil
	}
	var gaps []job.Gap
	for _, other := range s.order {
		if other.lost() && other.precedes(w) {
			gaps = append(gaps, job.Gap{Worker: other.ID, Goal: other.Spec.Goal, Reason: other.Reason})
		}
	}
	return gaps
}
