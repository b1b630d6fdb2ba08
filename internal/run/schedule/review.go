package schedule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// review takes work that passed its gates through its reviews, one at a time.
// An acceptance holds for as long as the diff is the same.
func (p *pass) review(t *Task) {
	for _, role := range t.reviewRoles() {
		switch last := t.lastReview(role); {
		case role == plan.HumanReview && t.approved(),
			last.accepted() && (last.attempt == t.Current() || t.HasDiffOf(last.Tree)):
			continue
		case role == plan.HumanReview:
			p.decide(Blocked{Worker: t.ID, Reason: job.ReasonApproval, Detail: "waits for your review"})
		case last == nil || last.attempt != t.Current():
			p.startReview(t, role)
		case last.ended(job.Blocked):
			p.decide(Blocked{Worker: t.ID, Reason: last.Result.Reason, Detail: role + " review: " + last.Result.Detail})
		default:
			p.decide(p.refusal(t, Refused{Reason: job.ReasonReview, Detail: objection(last), Issues: last.findings()}))
		}
		return
	}
	p.decide(Passed{t.ID})
}

func (p *pass) startReview(t *Task, role string) {
	switch work := t.Result(); {
	case !p.hasRoom(false):
	case p.Plan.Reviewers[role].Run == "" && p.overBudget():
		p.blockOnBudget(t)
	default:
		p.start(JobStarted{
			Kind: job.Review, Worker: t.ID, Attempt: t.Current().Number, Role: role,
			Start: work.Commit, Tree: work.Tree, Subject: work.Change(),
		})
	}
}

func (j *Job) findings() []job.Finding {
	if j.Result.Verdict == nil {
		return nil
	}
	return j.Result.Verdict.Findings
}

func objection(review *Job) string {
	return describeFindings(review.Role+" review", review.findings(), review.Result.Detail)
}

func describeFindings(by string, findings []job.Finding, otherwise string) string {
	if said := cmp.Or(strings.Join(text.Each(findings, job.Finding.String), "\n"), otherwise); said != "" {
		return by + ": " + said
	}
	return by + " did not pass"
}

// finalReview reports whether every final reviewer accepts the head of c.
func (p *pass) finalReview(c chain) bool {
	if len(c) == 1 {
		return true
	}
	head, finished := c.head(), true
	for _, role := range p.Plan.FinalReview.Reviewer {
		review := p.finalReviews[role]
		if review != nil && (review.Tree == head.Tree || review.Result == nil || review.accepted() && c.hasDiffsOf(review)) {
			finished = finished && review.Result != nil
			continue
		}
		if p.Plan.Reviewers[role].Run == "" && p.overBudget() {
			p.stop = Stopped{Status: StatusWaiting, Detail: p.budgetAdvice()}
		} else if p.hasRoom(false) {
			p.start(JobStarted{
				Kind: job.Review, Role: role, Start: head.Commit, Tree: head.Tree, Inputs: c.inputs(),
				Subject: job.Change{Base: c[0].Commit, Commit: head.Commit},
			})
		}
		return false
	}
	return finished && p.applyFinalVerdicts(c)
}

// hasDiffsOf reports whether c holds just the work that a final review has read.
func (c chain) hasDiffsOf(review *Job) bool {
	read := map[string]string{}
	for _, input := range review.Inputs {
		read[input.Worker] = input.Commit
	}
	for _, t := range c.tasks() {
		wasRead := func(j *Job) bool {
			return j.Result != nil && j.Result.Commit == read[t.ID] && t.HasDiffOf(j.Result.Tree)
		}
		adjudicated := func(j *Job) bool { return j.Role == RoleAdjudicator && j.Passed() && j.index > review.index }
		if !slices.ContainsFunc(t.Jobs, wasRead) || slices.ContainsFunc(t.Jobs, adjudicated) {
			return false
		}
	}
	return len(read) == len(c)-1
}

func (p *pass) applyFinalVerdicts(c chain) bool {
	var findings []job.Finding
	for _, review := range p.FinalReviews() {
		switch {
		case review.accepted():
		case review.ended(job.Blocked):
			p.stop = Stopped{Status: StatusWaiting, Detail: "the final review cannot go on: " + review.Result.Detail}
			return false
		case len(review.findings()) == 0 || review.Result.Verdict.Decision != job.Revise:
			return p.block("the final %s", objection(review))
		default:
			findings = append(findings, review.findings()...)
		}
	}
	return len(findings) == 0 || p.refuseOwners(findings, c)
}

// refuseOwners gives each finding of the final review to the owner of its file.
func (p *pass) refuseOwners(findings []job.Finding, c chain) bool {
	owned := map[*Task][]job.Finding{}
	for _, finding := range findings {
		owner := c.owner(finding.File)
		if owner == nil {
			return p.block("the final review asks for a change that is in no worker's scope: %s", finding)
		}
		if !p.refusal(owner, Refused{Reason: job.ReasonReview}).Retry {
			return p.block("the final review asks %s for a change, but it has no attempt left; raise its max_attempts, or fix it with `orch open %[1]s`: %s", owner.ID, finding)
		}
		owned[owner] = append(owned[owner], finding)
	}
	var refusals []Refused
	for _, l := range c[1:] {
		if issues := owned[l.task]; len(issues) > 0 {
			detail := describeFindings("final review", issues, "")
			refusals = append(refusals, p.refusal(l.task, Refused{Reason: job.ReasonReview, Detail: detail, Issues: issues, FinalReview: true}))
		}
	}
	p.refuseAll(refusals)
	return false
}

// refuseAll makes one decision of several refusals, so that a crash keeps all or none.
func (p *pass) refuseAll(refusals []Refused) {
	if len(refusals) > 0 {
		first := refusals[0]
		first.Also = refusals[1:]
		p.decide(first)
	}
}

// owner is the last worker that wrote path, or else the last that may.
func (c chain) owner(path string) *Task {
	if path == "" && len(c) == 2 {
		return c[1].task
	}
	if writer := c.lastToWrite(func(f job.FileChange) bool { return f.Path == path }); writer != nil || path == "" {
		return writer
	}
	for _, l := range slices.Backward(c[1:]) {
		if allows(l.task.Spec.AllowedArtifacts, l.task.Spec.ForbiddenArtifacts)(path) {
			return l.task
		}
	}
	return nil
}

// priorReview is what the same reviewer said last time, if that still counts.
func (s *State) priorReview(j *Job) *job.PriorReview {
	for _, earlier := range slices.Backward(s.Jobs) {
		if earlier.Kind != job.Review || earlier.Worker != j.Worker || earlier.Role != j.Role || !earlier.Passed() {
			continue
		}
		prior := &job.PriorReview{Base: earlier.Subject.Base, Commit: earlier.Start, Accepted: earlier.accepted(), Findings: earlier.findings()}
		if prior.Accepted {
			if t := s.tasks[j.Worker]; t != nil && t.lastReview(j.Role) != earlier || t == nil && s.LandedAt.After(earlier.StartedAt) {
				return nil
			}
			return prior
		}
		for _, t := range s.Tasks {
			if j.Worker == "" || j.Worker == t.ID {
				prior.Dispositions = append(prior.Dispositions, t.Report.Dispositions...)
			}
		}
		return prior
	}
	return nil
}

// reviewRoles lists the reviews that the task's work must pass, in order.
func (t *Task) reviewRoles() []string {
	roles := t.Spec.Review
	// Only a person can let in what a person has rejected.
	if t.rejected() && !slices.Contains(roles, plan.HumanReview) {
		roles = append(slices.Clone(roles), plan.HumanReview)
	}
	human := slices.Index(roles, plan.HumanReview)
	byAgents := len(roles) > 1 || len(roles) == 1 && human < 0
	const tests = "integration-test"
	if !byAgents || !t.wantsTestReview() || slices.Contains(roles, tests) {
		return roles
	}
	if human < 0 {
		human = len(roles)
	}
	return slices.Insert(slices.Clone(roles), human, tests)
}
