package schedule

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// RolePicker is the role of the agent that picks among candidates.
const RolePicker = "picker"

// choose takes each group a step towards its pick, and reports whether it has decided anything.
func (p *pass) choose() bool {
	for _, g := range p.Groups {
		if p.decided() {
			break
		}
		if g.Chosen == nil {
			p.chooseAmong(g, g.finalists())
		} else if why := g.lapsed(); why != "" {
			p.decide(Unpicked{Group: g.ID, Detail: why})
		}
	}
	return p.decided()
}

// lapsed says why g's pick no longer holds, or returns "". Another candidate takes
// the place of one that fails, but not of one that a person has picked, refused or mended.
func (g *Group) lapsed() string {
	switch t := g.Chosen; {
	case t.landedCommit() != "":
		return ""
	case !slices.Contains(g.Candidates, t):
		return t.ID + " is no longer a candidate"
	case slices.ContainsFunc(t.since(is[Picked]), is[rewritten]):
		return "the task has changed"
	case t.lost() && g.Pick.By != ByPerson && !slices.ContainsFunc(t.since(is[Picked]), isPersonsWord) && len(g.survivors()) > 0:
		return fmt.Sprintf("%s has not passed (%s)", t.ID, t.Reason)
	}
	return ""
}

// isPersonsWord reports whether f is a person's refusal of the task's work, or their own work on it.
func isPersonsWord(f taskFact) bool {
	refused, _ := f.(Refused)
	return refused.GivenUp || refused.ByPerson || is[Adopted](f)
}

func (p *pass) chooseAmong(g *Group, finalists []Input) {
	if len(finalists) == 0 {
		return
	}
	first := p.tasks[finalists[0].Worker]
	differs := func(other Input) bool { return p.tasks[other.Worker].Result().Tree != first.Result().Tree }
	ask := func(why string) {
		if !g.AwaitsPick() {
			p.decide(PickAsked{Group: g.ID, Among: finalists, Detail: why})
		}
	}
	switch last := p.lastPicker(g); {
	case len(finalists) == 1:
		p.decide(Picked{Worker: first.ID, Detail: "it alone has passed"})
	case !slices.ContainsFunc(finalists, differs):
		p.decide(Picked{Worker: first.ID, Detail: "those that have passed made the same change"})
	case g.picker() == plan.HumanReview:
		ask("")
	case last != nil && last.Result == nil:
	case last != nil && last.choice() != "":
		p.decide(Picked{Worker: last.choice(), By: cmp.Or(last.Result.Executor, g.picker()), Detail: last.Result.Report.Summary})
	case last != nil:
		ask(text.Join(": ", g.picker()+" picked none", cmp.Or(last.Result.Detail, last.Result.Report.Summary)))
	case p.overBudget():
		ask(p.budgetAdvice())
	case p.hasRoom(false):
		p.start(JobStarted{Kind: job.Consult, Role: RolePicker, Group: g.ID, Start: first.Result().Base, Inputs: finalists})
	}
}

// picker is who is to pick: an agent, or [plan.HumanReview].
func (g *Group) picker() string { return g.Candidates[0].Spec.Pick }

// lastPicker returns the latest job that compares g's present finalists, or nil. One
// that picked none counts only until the run is taken up again.
func (s *State) lastPicker(g *Group) *Job {
	if len(g.Jobs) == 0 {
		return nil
	}
	j := g.Jobs[len(g.Jobs)-1]
	spent := j.ended(job.Interrupted) || j.Result != nil && j.choice() == "" && j.StartedAt.Before(s.ResumedAt)
	if spent || !slices.Equal(j.Inputs, g.finalists()) {
		return nil
	}
	return j
}

// choice is the candidate that a picker's job has named, or "".
func (j *Job) choice() string {
	var answer struct {
		Pick json.Number `json:"pick"`
	}
	if !j.Passed() || json.Unmarshal(j.Result.Report.Data, &answer) != nil {
		return ""
	}
	number, _ := answer.Pick.Int64() // anything else is 0
	if number < 1 || number > int64(len(j.Inputs)) {
		return ""
	}
	return j.Inputs[number-1].Worker
}

// outranked reports whether a pick, or a change among the candidates, has left j without a use.
func (s *State) outranked(j *Job) bool {
	if g := s.groups[j.Group]; g != nil {
		return g.Chosen != nil || j != s.lastPicker(g)
	}
	t := s.tasks[j.Worker]
	return t != nil && t.SetAside()
}

// describePick completes a picker's job. The candidates go by number, so that it cannot favour an agent.
func (s *State) describePick(j *job.Job, started *Job) {
	j.Worker = s.tasks[started.Inputs[0].Worker].Spec
	j.Worker.ID, j.Worker.Agent, j.Worker.Run, j.Worker.Branch, j.Worker.Env = started.Group, j.Worker.Pick, "", "", nil
	j.Briefing.Role = started.Role
	for _, input := range started.Inputs {
		t := s.tasks[input.Worker]
		result := t.Result()
		j.Briefing.Candidates = append(j.Briefing.Candidates, job.Candidate{Change: result.Change(), Summary: t.Report.Summary, Checks: result.Checks})
	}
}

// Pick chooses a candidate, and stops the others. It can be changed until the work lands.
// If the candidate waits for the person's review, it is also their approval.
type Pick struct {
	Worker string `json:"worker"`
	// Tree is as in [Approve].
	Tree string `json:"tree,omitempty"`
}

func (r Pick) grant(s *State) ([]Fact, error) {
	t := s.Task(r.Worker)
	switch {
	case s.Group(r.Worker) != nil:
		return nil, s.Group(r.Worker).nameOne()
	case t == nil:
		return nil, s.NoSuchWorker(r.Worker)
	case t.Group == nil:
		return nil, fmt.Errorf("%s is not a candidate, so there is nothing to pick", t.ID)
	case t.outcome().landedCommit() != "":
		return nil, fmt.Errorf("%s has landed, so the pick is final", t.outcome().ID)
	case s.checkOpen() != nil:
		return nil, s.checkOpen()
	case t.lost():
		return nil, fmt.Errorf("%s has dropped out (%s): `orch review %s` shows the others", t.ID, t.Reason, t.Group.ID)
	case r.Tree != "" && !t.HasDiffOf(r.Tree):
		return nil, fmt.Errorf("%s has changed since you looked: see `orch review %[1]s`", t.ID)
	}
	facts := []Fact{Picked{Worker: t.ID, By: ByPerson}}
	if t.AwaitsVerdict() {
		facts = append(facts, Approved{Worker: t.ID, Tree: t.verdictSubject()})
	}
	return facts, nil
}

func (g *Group) nameOne() error {
	return fmt.Errorf("%s has candidates; name one of them: %s", g.ID, text.List(idsOf(g.Candidates), len(g.Candidates)))
}

// abortAll gives up each candidate of a group from which none has been picked.
func (s *State) abortAll(g *Group) ([]Fact, error) {
	var refusals []Refused
	for _, t := range g.survivors() {
		refusals = append(refusals, t.giveUp())
	}
	if len(refusals) == 0 {
		return nil, fmt.Errorf("each candidate of %s has dropped out already", g.ID)
	}
	// As one decision: after a crash, one that was left would be picked.
	p := pass{State: s}
	p.refuseAll(refusals)
	return p.Decisions, s.checkOpen()
}
