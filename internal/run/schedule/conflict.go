package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// The roles of Resolve jobs.
const (
	RoleRegenerate  = "regenerate"
	RoleAdjudicator = "adjudicator"
)

// settleConflict deals with t's merge onto the head of c, which no rung has settled.
func (p *pass) settleConflict(t *Task, m *Merge, c chain) {
	if len(m.Conflicts) == 0 {
		detail := "merging it would write out of scope: " + job.DescribeViolations(m.Violations)
		p.decide(p.refusal(t, Refused{Reason: job.ReasonScope, Detail: detail, Violations: m.Violations}))
		return
	}
	if p.resolve(t, m, RoleAdjudicator) {
		return
	}
	conflicts := p.attribute(m.Conflicts, c)
	refused := Refused{Worker: t.ID, Reason: job.ReasonConflict, Detail: describeConflicts(conflicts) + p.describeRefusals(m.Key), Conflicts: conflicts}
	switch policy := p.Plan.Merge.Policy; {
	case m.resolution(RoleAdjudicator).asked():
		refused.Detail += "\nthe agent that was to settle it leaves it to you: " + m.resolution(RoleAdjudicator).Result.Detail
		p.decide(Blocked{Worker: t.ID, Reason: job.ReasonConflict, Detail: refused.Detail, Conflicts: conflicts})
	case policy == plan.PolicyConsensus:
		refused.Also = p.otherSides(t, conflicts)
		p.decide(refused)
	case policy == plan.PolicyAdjudication && !p.adjudicates(t):
		p.decide(Blocked{Worker: t.ID, Reason: job.ReasonConflict, Detail: refused.Detail, Conflicts: conflicts})
	case policy == plan.PolicyAdjudication:
		p.decide(refused)
	default:
		p.decide(p.refusal(t, refused))
	}
}

// resolve has the resolver in the given role try the merge, if there is one, and
// reports whether it is still at it or has succeeded.
func (p *pass) resolve(t *Task, m *Merge, role string) bool {
	resolver, applies := p.resolver(role, t, m)
	switch tried := m.resolution(role); {
	case !applies || tried.ended(job.Failed) || tried.asked():
		return false
	case tried.Passed():
		p.want(MergeBranch{Worker: t.ID, Key: m.Key.at(m.Key.Rung, role == RoleRegenerate), Resolution: tried.ID})
	case tried.ended(job.Blocked):
		p.stop = Stopped{Status: StatusWaiting, Detail: "the agent that settles the conflict of " + t.ID + " cannot go on: " + tried.Result.Detail}
	case tried != nil && tried.Result == nil:
	case resolver.Agent != "" && p.overBudget():
		p.stop = Stopped{Status: StatusWaiting, Detail: p.budgetAdvice()}
	case p.hasRoom(true):
		p.start(JobStarted{Kind: job.Resolve, Worker: t.ID, Attempt: t.Current().Number, Role: role, Start: m.Result.Commit, Merge: m.Key})
	}
	return true
}

// describeRefusals says why the rungs and resolvers that tried key were refused, a line each.
func (s *State) describeRefusals(key MergeKey) (lines string) {
	for _, m := range s.tried(key) {
		for _, j := range m.Resolutions {
			if j.ended(job.Failed) {
				lines += fmt.Sprintf("\n%s was refused (%s): %s", j.Role, j.Result.Reason, j.Result.Detail)
			}
		}
		refusal := m.Refusal
		if len(m.Violations) > 0 {
			refusal = "it would write out of scope: " + job.DescribeViolations(m.Violations)
		}
		if refusal != "" {
			lines += fmt.Sprintf("\n%s was refused: %s", m.Key.LastRung().Describe(), refusal)
		}
	}
	return lines
}

// asked reports whether j ended with a question. j may be nil.
func (j *Job) asked() bool { return j.ended(job.Blocked) && j.Result.Reason == job.ReasonQuestion }

func (m *Merge) resolution(role string) *Job {
	for _, j := range slices.Backward(m.Resolutions) {
		if j.Role == role {
			return j
		}
	}
	return nil
}

func (m *Merge) awaitsResolver() bool { return m.resolution(RoleAdjudicator).ended(job.Blocked) }

func (m *Merge) paths() []string {
	paths := text.Each(m.Conflicts, func(c Conflict) string { return c.Path })
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (s *State) adjudicator() string {
	if agent := s.Plan.Merge.Agent; agent != plan.Controller {
		return agent
	}
	return s.Plan.ControllerRuntime
}

// adjudicates reports whether an agent may settle t's conflicts. It may not
// where a person reviews t, since they would not see what it wrote.
func (s *State) adjudicates(t *Task) bool {
	return s.adjudicator() != "" && !slices.Contains(t.reviewRoles(), plan.HumanReview)
}

// resolver returns the worker that would settle m in the given role, and
// whether the plan provides one.
func (s *State) resolver(role string, t *Task, m *Merge) (plan.Worker, bool) {
	resolver := plan.Worker{
		ID: t.ID, Archetype: archetypes.Builder, FunctionalRole: role,
		Goal:               "Resolve the conflicts of merging " + t.ID + ".",
		ForbiddenArtifacts: t.Spec.ForbiddenArtifacts,
		Timeout:            s.Plan.Budgets.Timeout,
		MaxAttempts:        1,
		AllowEmpty:         true,
	}
	if role == RoleAdjudicator {
		resolver.Agent, resolver.AllowedArtifacts = s.adjudicator(), text.Each(m.paths(), plan.Literal)
		resolver.Goal += s.describeSides(t, m)
		return resolver, s.Plan.Merge.Policy == plan.PolicyAdjudication && s.adjudicates(t)
	}
	left := m.paths()
	var commands []string
	for _, rule := range s.Plan.Merge.Regenerate {
		before := len(left)
		if left = slices.DeleteFunc(left, allows(rule.Paths, nil)); len(left) < before {
			resolver.AllowedArtifacts = append(resolver.AllowedArtifacts, rule.Paths...)
			commands = append(commands, "(\n"+rule.Run+"\n)")
		}
	}
	resolver.Run = strings.Join(commands, " && ")
	return resolver, len(left) == 0
}

// describeSides tells an adjudicator what each side of m's conflicts was for.
func (s *State) describeSides(t *Task, m *Merge) string {
	var sides strings.Builder
	fmt.Fprintf(&sides, "\n\nThe lower half of each conflict is commit %s, by %s.\n\nThe upper half is commit %s, the work accepted before it.", m.Key.Commit, t.purpose(), m.Key.Onto)
	paths := m.paths()
	for _, other := range s.tasksBefore(t) {
		if other.wrote(paths...) && other.Status == TaskPassed {
			fmt.Fprintf(&sides, " It holds that of %s.", other.purpose())
		}
	}
	return sides.String()
}

func (t *Task) purpose() string {
	return fmt.Sprintf("%s, whose task was %q", t.ID, cmp.Or(t.Spec.Goal, t.Spec.Run, "the branch "+t.Spec.Branch))
}

func allows(allowed, forbidden []string) func(path string) bool {
	s, err := scope.New(allowed, forbidden)
	return func(path string) bool { return err == nil && s.Allows(path) }
}

// attribute names the other side of each conflict.
func (s *State) attribute(conflicts []Conflict, c chain) []Conflict {
	conflicts = slices.Clone(conflicts)
	for i, conflict := range conflicts {
		// Where a file meets a directory, git moves the file aside to NAME~SIDE.
		aside, _, _ := strings.Cut(conflict.Path, "~")
		other := c.lastToWrite(func(f job.FileChange) bool { return f.Path == conflict.Path })
		if other == nil {
			other = c.lastToWrite(func(f job.FileChange) bool { return f.Path == aside || strings.HasPrefix(f.Path, aside+"/") })
		}
		if other == nil && strings.Contains(conflict.Kind, "rename") {
			other = c.lastToWrite(func(f job.FileChange) bool { return f.Status == "D" })
		}
		conflicts[i].With = s.Plan.Target
		if other != nil {
			conflicts[i].With = other.ID
		}
	}
	return conflicts
}

func (c chain) lastToWrite(match func(job.FileChange) bool) *Task {
	for _, l := range slices.Backward(c[1:]) {
		if slices.ContainsFunc(l.task.Work.Result.Files, match) {
			return l.task
		}
	}
	return nil
}

// otherSides refuses the other side of each of t's conflicts.
func (s *State) otherSides(t *Task, conflicts []Conflict) []Refused {
	var refusals []Refused
	for _, other := range s.order {
		var mirrored []Conflict
		for _, conflict := range conflicts {
			if conflict.With == other.ID && other != t && other.Status == TaskPassed && !other.Landed() {
				mirrored = append(mirrored, Conflict{Path: conflict.Path, Kind: conflict.Kind, With: t.ID})
			}
		}
		if len(mirrored) > 0 {
			refusals = append(refusals, Refused{Worker: other.ID, Reason: job.ReasonConflict, Detail: describeConflicts(mirrored), Conflicts: mirrored})
		}
	}
	return refusals
}

func describeConflicts(conflicts []Conflict) string {
	describe := func(c Conflict) string { return fmt.Sprintf("with %s in %s (%s)", c.With, text.Path(c.Path), c.Kind) }
	return "conflicts " + abridge(text.Each(conflicts, describe))
}
