package planner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// scales lists the sizes of work. Each is the name of a workflow.
func scales() []string { return []string{"small", "medium", "large"} }

const unknownScale = "unknown"

// survey is what any look at the repository may add to the workflow.
type survey struct {
	UI             bool     `json:"ui"`
	LastingChoices []string `json:"lasting_choices"`
}

// analysis is the requirement analyzer's answer.
type analysis struct {
	survey
	Scale              string   `json:"scale"`
	Reason             string   `json:"reason"`
	Evidence           []string `json:"evidence"`
	OpenQuestions      []string `json:"open_questions"`
	NonGoals           []string `json:"non_goals"`
	AllowedArtifacts   []string `json:"allowed_artifacts"`
	AcceptanceCriteria []string `json:"acceptance_criteria"`
	Verification       []string `json:"verification"`
	Validate           []string `json:"validate"`
}

// breakdown is the task decomposer's answer.
type breakdown struct {
	Design   string   `json:"design"`
	Validate []string `json:"validate"`
	Tasks    []task   `json:"tasks"`
}

// readAnswer learns from a step's typed answer, and returns what is wrong with it.
func (p *progress) readAnswer(ctx context.Context, s *step, data json.RawMessage) (faults []string, err error) {
	if len(data) == 0 && s.Returns != "" && s.Returns != returnsSurvey {
		return []string{"the `ready` report has no `data`"}, nil
	}
	switch s.Returns {
	case returnsSurvey:
		var answer survey
		err = plan.DecodeLoosely("data", data, &answer)
		p.learn(answer)
	case returnsAnalysis:
		var answer analysis
		if err = plan.DecodeLoosely("data", data, &answer); err == nil {
			return p.readAnalysis(ctx, s, answer)
		}
	case returnsTasks:
		var answer breakdown
		if err = plan.DecodeLoosely("data", data, &answer); err == nil {
			return p.readBreakdown(ctx, answer)
		}
	case returnsRevision:
		if err = plan.DecodeLoosely("data", data, &p.revision); err == nil {
			return p.readRevision(ctx)
		}
	}
	return faultsOf(err)
}

// faultsOf keeps the faults of an answer apart from a failure of orch.
func faultsOf(err error) (faults []string, other error) {
	if refused, ok := errors.AsType[*plan.Error](err); ok {
		return refused.Messages(), nil
	}
	return nil, err
}

func (p *progress) learn(s survey) {
	p.holds[whenUI] = p.holds[whenUI] || s.UI
	p.holds[whenADR] = p.holds[whenADR] || len(s.LastingChoices) > 0
}

func (p *progress) readAnalysis(ctx context.Context, s *step, a analysis) (faults []string, err error) {
	known := scales()
	if s.Stop == whenSettled { // otherwise no later step could settle it
		known = append(known, unknownScale)
	}
	if a.Scale, err = plan.Choose(cmp.Or(p.Scale, a.Scale), known); err != nil {
		return []string{"scale: " + err.Error()}, nil //nolint:nilerr // the model's fault
	}
	p.analysis = a
	p.learn(a.survey)
	p.holds[whenSettled] = a.Scale != unknownScale
	if a.Scale == unknownScale {
		p.holds[whenUnsettled] = true
		return nil, nil
	}
	if p.flow, err = readWorkflow(p.Repo.Top, a.Scale); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.flow.Steps, func(s step) bool { return s.Returns == returnsTasks }) {
		return nil, nil
	}
	// With no step to break it down, the request is the one task.
	only := task{ID: "build", Goal: p.Goal, AllowedArtifacts: a.AllowedArtifacts, AcceptanceCriteria: a.AcceptanceCriteria, Verification: a.Verification}
	if p.result, err = p.finalPlan(breakdown{Validate: a.Validate, Tasks: []task{only}}); err != nil {
		return nil, err
	}
	_, faults, err = p.checkPlan(ctx, p.result)
	return faults, err
}

func (p *progress) readBreakdown(ctx context.Context, b breakdown) (faults []string, err error) {
	if len(b.Tasks) == 0 {
		return []string{"`tasks` is empty"}, nil
	}
	for i, t := range b.Tasks {
		b.Tasks[i].Goal = forge.KeepOpen(t.Goal)
	}
	if p.result, err = p.finalPlan(b); err != nil {
		return nil, err
	}
	loaded, faults, err := p.checkPlan(ctx, p.result)
	if loaded == nil {
		return faults, err
	}
	more, err := p.checkDivision(ctx, b.Tasks)
	return slices.Concat(faults, checkProvable(b.Tasks), more), err
}

// finalPlan writes the plan that carries out the tasks.
func (p *progress) finalPlan(b breakdown) ([]byte, error) {
	o := outline{Goal: p.Goal, Gates: p.gates}
	o.Design, o.Target, o.Agent = b.Design, p.Run.Target, p.Run.Executor
	o.Constraints = slices.Clone(p.said)
	for _, nonGoal := range p.analysis.NonGoals {
		o.Constraints = append(o.Constraints, "Non-goal: "+nonGoal)
	}
	if len(p.documents) > 0 {
		paths := text.Each(p.documents, func(d document) string { return d.path })
		o.Design = strings.TrimSpace(o.Design + "\n\nThe approved documents: " + strings.Join(paths, ", "))
	}
	// A model does not get to replace the repository's own gates.
	validate := p.gates.Over(*p.configured).Validate
	if len(validate) == 0 {
		if o.Validate = text.Distinct(b.Validate); o.Validate == nil {
			o.Validate = detectedTest(p.Repo.Top)
		}
		validate = o.Validate
	}
	if len(p.flow.FinalReview) > 0 {
		o.FinalReview.Reviewer = text.Distinct(p.configured.FinalReview.Reviewer, p.flow.FinalReview)
	}
	closing := worker{task: p.flow.ClosingBuilder, FunctionalRole: p.flow.ClosingBuilder.ID, AllowEmpty: true, Review: []string{}}
	closing.Verification = text.Distinct(closing.Verification, validate)
	for _, t := range b.Tasks {
		o.Workers = append(o.Workers, worker{task: t})
		closing.DependsOn = append(closing.DependsOn, t.ID)
		closing.AllowedArtifacts = text.Distinct(closing.AllowedArtifacts, t.AllowedArtifacts)
	}
	if closing.ID != "" {
		o.Workers = append(o.Workers, closing)
	}
	return plan.EncodeYAML(o)
}

func detectedTest(root string) []string {
	if test := plan.DetectTest(os.DirFS(root)); test != "" {
		return []string{test}
	}
	return nil
}
