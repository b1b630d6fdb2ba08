package schedule

import (
	"cmp"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
)

// SaveRef is the [job.Job.SaveRef] of j.
func (s *State) SaveRef(j *Job) string { return s.identify(j).SaveRef() }

// identify returns the fields of j that tell it from any other job.
func (s *State) identify(j *Job) job.Job {
	named := job.Job{ID: j.ID, Kind: j.Kind, Run: s.Run, Attempt: j.Attempt, Returns: j.Returns}
	named.Worker.ID = j.Worker
	return named
}

// Describe spells out a job that has just started, for an executor.
func (s *State) Describe(id job.ID) job.Job {
	started := s.jobs[id]
	j := s.identify(started)
	j.Plan, j.Start, j.Subject = *s.Plan, started.Start, started.Subject
	j.Plan.Workers, j.Target, j.SettingsFrom = nil, s.Base.Commit, s.Invoked.SettingsFrom
	if limit := s.Plan.Budgets.MaxCostUSD; limit > s.CostUSD {
		j.CostLeftUSD = limit - s.CostUSD
	}
	t := s.tasks[started.Worker]
	if t != nil {
		j.Worker = t.Spec
		if s.Invoked.Task != "" { // the run's goal is only that of its first task
			j.Plan.Goal = ""
		}
		j.Briefing = job.Briefing{Findings: s.findingsFor(t), Answers: slices.Clone(t.Answers)}
	}
	j.Briefing.Messages = s.messagesFor(started)

	if started.movesBranch() {
		j.Branch = s.Branch(t)
	}

	switch started.Kind {
	case job.Work:
		j.Resume, j.Spent = s.resumable(t), t.spent(started.Attempt)
		j.Briefing.Previous, j.Briefing.Gaps = slices.Clone(t.Feedback), s.gapsFor(t)
		j.Briefing.Comments, j.Briefing.EarlierComments = t.commentsToTell()
		if work, since := t.lastWork(); work != nil {
			j.Carry, j.Briefing.TaskChanged = work.Result.Change(), slices.ContainsFunc(since, is[rewritten])
			j.Briefing.WrittenOn = t.original(work).Result.Base
		}
		t.describeCommit(&j)
		if failure := s.suspicion(t); started.Spare && failure != nil {
			j.Briefing.Previous = append(j.Briefing.Previous, job.Feedback{Attempt: t.Current().Number, Executor: t.author(), Feedback: breakage(failure)})
		}
	case job.Review:
		j.Briefing.Role, j.Briefing.Prior = started.Role, s.priorReview(started)
		j.Briefing.Builders = s.authors(t)
		if t != nil {
			j.Briefing.Checks = t.Result().Checks
		} else if validation := s.Validation(started.Tree); validation != nil {
			j.Briefing.Checks = validation.Result.Checks
		}
	case job.Resolve:
		m := s.merges[started.Merge]
		j.Worker, _ = s.resolver(started.Role, t, m)
		j.Briefing.Role, j.Conflicted = started.Role, m.paths()
	case job.Consult:
		if started.Group != "" {
			s.describePick(&j, started)
		} else {
			j.Briefing.Question = cmp.Or(t.Result().Report.Question, t.Result().Detail)
		}
	case job.Check:
		j.Worker.AllowEmpty = j.Worker.AllowEmpty || started.Replays != "" // the new start may hold all of the work
	case job.Validate:
		if verified := s.jobs[started.Verified]; verified != nil {
			j.Checked = verified.Result.Checks
		}
	case job.Verify:
	}
	if t != nil {
		s.describeFollowUp(&j, t)
	}
	return j
}

// authors returns who did the work of t or, if that is nil, of all accepted writers.
func (s *State) authors(t *Task) []string {
	var names []string
	for _, other := range s.order {
		if other == t || t == nil && other.Status == TaskPassed && other.Spec.Archetype.Writes() {
			names = append(names, other.author())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// author is who made the task's work. Checking it again does not change that.
func (t *Task) author() string {
	for _, j := range slices.Backward(jobsIn(t.since(startsOver), job.Work)) {
		if j.Result.Executor != "" {
			return j.Result.Executor
		}
	}
	return t.Result().Executor
}

// MergeScope is what a merge may change on the target.
func (s *State) MergeScope(effect MergeBranch) (allowed, forbidden []string) {
	t := s.tasks[effect.Worker]
	allowed = t.Spec.AllowedArtifacts
	if effect.Resolution != "" {
		j := s.jobs[effect.Resolution]
		resolver, _ := s.resolver(j.Role, t, s.merges[j.Merge])
		allowed = slices.Concat(allowed, resolver.AllowedArtifacts)
	}
	return allowed, t.Spec.ForbiddenArtifacts
}

// seesAll reports whether t works on the merged result of the earlier phases.
func (t *Task) seesAll() bool { return archetypes.Build.Before(t.Spec.Archetype.Phase()) }

func (t *Task) precedes(other *Task) bool {
	return t.Spec.Archetype.Phase().Before(other.Spec.Archetype.Phase())
}

func (s *State) findingsFor(t *Task) []job.WorkerReport {
	var findings []job.WorkerReport
	for _, other := range s.order {
		if other.Status != TaskPassed || other.Report.Type == "" {
			continue
		}
		informs := other.Spec.Archetype == archetypes.Explorer || t.seesAll()
		if informs && other.precedes(t) || slices.Contains(t.Spec.DependsOn, other.ID) {
			findings = append(findings, job.WorkerReport{Worker: other.ID, Report: other.Report})
		}
	}
	return findings
}

func (s *State) gapsFor(t *Task) []job.Gap {
	if !t.seesAll() {
		return nil
	}
	var gaps []job.Gap
	for _, other := range oneOfEach(s.order) {
		if other.unmet() && other.precedes(t) {
			gaps = append(gaps, job.Gap{Worker: other.name(), Goal: other.Spec.Goal, Reason: other.Reason})
		}
	}
	return gaps
}
