package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// This file holds the rules for proposing each worker's work by itself. Any of those
// pull requests may be the last to be merged, so each one's tree passes the checks.

// PurposeStack is a check of one worker's pull request.
const PurposeStack Purpose = "stack"

// Part is the pull request of one worker.
type Part struct {
	Worker string `json:"worker"`
	// Head is the target with the worker's work, and all that is beneath it.
	Head Snapshot `json:"head"`
	// On is the worker whose part it is stacked on; "" is the target.
	On string `json:"on,omitempty"`
}

// proposeAs is how the result is to be proposed now. A pull request that is open keeps its branch.
func (s *State) proposeAs() plan.PullRequest {
	as := s.process.ProposeAs.Or(s.Plan.PullRequest).Or(s.ProposedAs)
	if s.ProposalURL != "" {
		as.Branch, as.Stack = s.ProposedAs.Branch, s.ProposedAs.Stack
	}
	return as
}

func (s *State) proposesStack() bool { return s.process.Propose && s.proposeAs().Stack }

// ProposalBranch is the remote's branch for the pull request of a worker's part or, given "", of the whole result.
func (s *State) ProposalBranch(worker string) string {
	switch named := s.ProposedAs.Branch; {
	case named == "" && worker == "":
		return s.IntegrationBranch()
	case named == "":
		return s.branch("pr/" + worker) // the worker's own branch holds its commit alone
	case worker == "":
		return named
	default:
		return named + "-" + worker
	}
}

// ProposalBranches are the remote's branches for all of the run's pull requests.
func (s *State) ProposalBranches() []string {
	if !s.ProposedAs.Stack {
		return []string{s.ProposalBranch("")}
	}
	return text.Each(s.Stack, func(part Part) string { return s.ProposalBranch(part.Worker) })
}

// beneath returns, for each task of c, the one that it is stacked on, or nil. A pull request
// has one base, so where a task needs two others, the later is stacked on the earlier.
func (c chain) beneath() map[*Task]*Task {
	tasks, on := c.tasks(), map[*Task]*Task{}
	needs := map[*Task][]string{}
	for i, t := range slices.Backward(tasks) {
		needs[t] = append(needs[t], t.Spec.DependsOn...)
		for _, input := range t.inputs() {
			needs[t] = append(needs[t], input.Worker)
		}
		for _, earlier := range slices.Backward(tasks[:i]) {
			if slices.Contains(needs[t], earlier.ID) {
				on[t], needs[earlier] = earlier, append(needs[earlier], needs[t]...)
				break
			}
		}
	}
	return on
}

// stacks returns, for each task of c, the chain that ends in its pull request. It
// reports whether all are known, and asks for the next merge if not.
func (p *pass) stacks(c chain) (stacks []chain, known bool) {
	on, byTask := c.beneath(), map[*Task]chain{nil: c[:1]}
	for i, t := range c.tasks() {
		below := byTask[on[t]]
		next := link{Snapshot: below.head().Snapshot, task: t}
		switch {
		case len(below) == i+1: // all that comes before it
			next = c[i+1]
		case len(t.Result().Files) > 0:
			m := p.merged(t, p.linkKey(t, below))
			if m == nil {
				return nil, false
			}
			if !m.Clean() {
				return nil, p.block("%s cannot have a pull request of its own, since it conflicts in %s without the rest of the work; %s", t.ID, abridge(m.paths()), stackAdvice)
			}
			next = m.link(t)
		}
		byTask[t] = append(slices.Clip(below), next)
		stacks = append(stacks, byTask[t])
	}
	return stacks, true
}

const stackAdvice = "list what it needs under depends_on, or open one pull request for all"

// parts returns the pull requests of c, which has passed [pass.checkStacks]. Work that
// adds nothing to what is beneath it, as when its pull request has been merged, gets none.
func (p *pass) parts(c chain) (parts []Part) {
	if !p.proposesStack() {
		return nil
	}
	stacks, _ := p.stacks(c)
	for _, stack := range where(stacks, chain.adds) {
		part := Part{Worker: stack.head().task.ID, Head: stack.head().Snapshot}
		for end := 2; end < len(stack); end++ {
			if stack[:end].adds() {
				part.On = stack[:end].head().task.ID
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// adds reports whether the last link of c, which is not the base, changes the tree.
func (c chain) adds() bool { return c.head().Tree != c[len(c)-2].Tree }

// checkStacks reports whether each pull request that c is to be proposed in has passed the checks.
func (p *pass) checkStacks(c chain) bool {
	if !p.proposesStack() {
		return true
	}
	stacks, known := p.stacks(c)
	return known && !slices.ContainsFunc(where(stacks, chain.adds), func(stack chain) bool { return !p.validateStack(stack) || !p.verifyStack(stack) })
}

func (p *pass) validateStack(stack chain) bool {
	switch j := p.Validation(stack.head().Tree); {
	case len(p.Plan.Validate) == 0:
		return true
	case j.Passed():
		return p.settleDispute(stack)
	case j != nil:
		return p.blockStack(stack, j)
	case len(p.runningChecks()) == 0 && p.hasRoom(false):
		p.startValidation(stack.head(), PurposeStack)
	}
	return false
}

func (p *pass) verifyStack(stack chain) bool {
	l, t := stack.head(), stack.head().task
	switch j := p.verification(t, l); {
	case len(t.Spec.Verification) == 0, l.Tree == t.Result().Tree, p.verifiesByValidate(t), j.Passed():
		return true
	case j.ended(job.Failed):
		return p.blockStack(stack, j)
	}
	p.startVerification(t, l)
	return false
}

func (p *pass) blockStack(stack chain, failure *Job) bool {
	return p.block("%s cannot have a pull request of its own, since it fails without the rest of the work; %s: %s", stack.head().task.ID, stackAdvice, failure.Result.Detail)
}
