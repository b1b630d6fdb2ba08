package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// GroupStatus is the candidates for one task, in a [Status].
type GroupStatus struct {
	ID string `json:"id"`
	// Picked is the candidate that merges. PickedBy is "human", an agent, or "" if there was no choice.
	Picked   string `json:"picked,omitempty"`
	PickedBy string `json:"picked_by,omitempty"`
	// Detail says why that one was picked, or why no agent has picked one.
	Detail     string `json:"detail,omitempty"`
	AwaitsPick bool   `json:"awaits_pick"`
	// Candidates also has those that are set aside, which are not among the run's workers.
	Candidates []WorkerStatus `json:"candidates"`
}

func groupStatus(run *store.Run, g *schedule.Group) GroupStatus {
	return GroupStatus{
		ID: g.ID, Picked: g.Pick.Worker, PickedBy: g.Pick.By, Detail: cmp.Or(g.Pick.Detail, g.Undecided()), AwaitsPick: g.AwaitsPick(),
		Candidates: text.Each(g.Candidates, func(t *schedule.Task) WorkerStatus { return workerStatus(run, t) }),
	}
}

// CandidateWord says how t stands among the candidates for its task.
func CandidateWord(run *store.Run, t *schedule.Task) string {
	switch {
	case t == t.Group.Chosen && t.Status == schedule.TaskPassed:
		return "picked"
	case t.Status == schedule.TaskFailed && (t.SetAside() || t.DroppedOut()):
		return "dropped out"
	case t.SetAside() && (t.Status == schedule.TaskPassed || t.AwaitsVerdict()):
		return "not picked"
	case t.SetAside():
		return "stopped"
	}
	return string(Standing(run, t))
}

// DescribePick says in one safe line how a group's pick stands, or is "" while its candidates work.
func DescribePick(g *schedule.Group) string {
	switch {
	case g.Chosen != nil:
		return text.Line(g.Chosen.ID + " was " + describePicked(g.Pick))
	case g.AwaitsPick():
		return text.Line(text.Join(": ", "waits for your pick", text.FirstLine(g.Undecided())))
	}
	return ""
}

func describePicked(f schedule.Picked) string {
	by := f.By
	if by == schedule.ByPerson {
		by = "hand"
	}
	return text.Join(": ", "picked"+text.After(" by ", by), text.Clip(f.Detail, 600))
}

func describeGroupFact(fact schedule.Fact) (who, what string) {
	switch f := fact.(type) {
	case schedule.Picked:
		return f.Worker, describePicked(f)
	case schedule.Unpicked:
		return f.Group, "its candidates compete again: " + f.Detail
	case schedule.PickAsked:
		return f.Group, text.Join(": ", "waits for your pick", text.FirstLine(f.Detail)) + " → orch review " + text.Word(f.Group)
	}
	return "", ""
}

// candidates lists each group's candidates, under how its pick stands.
func (s *summary) candidates() []string {
	var lines []string
	for _, g := range s.run.Groups[:min(len(s.run.Groups), maxRows)] {
		if g.Chosen == nil && !g.Candidates[0].Contends() {
			continue // all have failed, which is told elsewhere
		}
		lines = append(lines, s.inner().Hang("", text.Join(": ", g.ID, DescribePick(g))))
		rows := text.Each(g.Candidates, func(t *schedule.Task) []string {
			word, what := CandidateWord(s.run, t), text.Paths(t.Result().Paths(), 3)
			if t.Status == schedule.TaskFailed {
				what = string(t.Reason) + ": " + LastWord(t)
			}
			return []string{"  " + t.ID, s.Paint(Tone(word), word), s.Paint(text.Faint, what)}
		})
		lines = append(lines, text.Each(text.Columns(rows), s.inner().Fit)...)
	}
	return append(lines, s.more(len(s.run.Groups))...)
}

// pickSteps is what to do about the groups that wait for a person's pick, or whose pick has failed.
func pickSteps(run *store.Run) []Step {
	var steps []Step
	for _, g := range run.Groups {
		replaceable := g.Chosen != nil && g.Chosen.Status == schedule.TaskFailed && len(PickSteps(run, g.Candidates...)) > 0
		if (g.AwaitsPick() || replaceable) && len(steps) < maxStepWorkers {
			steps = append(steps, Step{"orch review " + text.Word(g.ID), "compare the candidates"})
		}
	}
	if steps == nil {
		return nil
	}
	return append(steps, Step{"orch pick ID", "choose one"})
}

// PickSteps lists the picks that a person can make among candidates.
func PickSteps(run *store.Run, candidates ...*schedule.Task) []Step {
	var steps []Step
	for _, t := range candidates {
		_, refused := run.Grant(schedule.Pick{Worker: t.ID})
		if refused == nil && t.Group.Chosen != t {
			steps = append(steps, Step{"orch pick " + text.Word(t.ID), "take this one, and set the others aside"})
		}
	}
	return steps
}

// picks is each pick as a line of the merge report.
func picks(run *store.Run) []string {
	var lines []string
	for _, g := range run.Groups {
		if g.Chosen == nil {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(g.Candidates), func(t *schedule.Task) bool { return t == g.Chosen })
		lines = append(lines, fmt.Sprintf("%s (set aside: %s)", inline(DescribePick(g)), names(text.Each(others, idOf))))
	}
	return lines
}
