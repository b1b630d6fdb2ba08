package planner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/plan"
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
func (c *course) readAnswer(ctx context.Context, s *step, data json.RawMessage) (faults []string, err error) {
	if len(data) == 0 && s.Returns != "" && s.Returns != returnsSurvey {
		return []string{"the `ready` report has no `data`"}, nil
	}
	switch s.Returns {
	case returnsSurvey:
		var answer survey
		faults, err = faultsOf(plan.DecodeLoosely("data", data, &answer))
		c.learn(answer)
	case returnsAnalysis:
		var answer analysis
		if faults, err = faultsOf(plan.DecodeLoosely("data", data, &answer)); faults == nil && err == nil {
			return c.readAnalysis(ctx, s, answer)
		}
	case returnsTasks:
		var answer breakdown
		if faults, err = faultsOf(plan.DecodeLoosely("data", data, &answer)); faults == nil && err == nil {
			return c.readBreakdown(ctx, answer)
		}
	case returnsRevision:
		if faults, err = faultsOf(plan.DecodeLoosely("data", data, &c.revision)); faults == nil && err == nil {
			return c.readRevision(ctx)
		}
	}
	return faults, err
}

// faultsOf keeps the faults of an answer apart from a failure of orch. Positions
// are left out: they are in a text that the model never saw.
func faultsOf(err error) (faults []string, other error) {
	refused, ok := errors.AsType[*plan.Error](err)
	if !ok {
		return nil, err
	}
	for _, problem := range refused.Problems {
		faults = append(faults, problem.Message)
	}
	return faults, nil
}

func (c *course) learn(s survey) {
	c.holds[whenUI] = c.holds[whenUI] || s.UI
	c.holds[whenADR] = c.holds[whenADR] || len(s.LastingChoices) > 0
}

func (c *course) readAnalysis(ctx context.Context, s *step, a analysis) (faults []string, err error) {
	known := scales()
	if s.Stop == whenSettled { // otherwise no later step could settle it
		known = append(known, unknownScale)
	}
	if a.Scale, err = plan.Choose(cmp.Or(c.Scale, a.Scale), known); err != nil {
		return []string{"scale: " + err.Error()}, nil //nolint:nilerr // the model's fault
	}
	c.analysis = a
	c.learn(a.survey)
	if c.holds[whenSettled] = a.Scale != unknownScale; a.Scale == unknownScale {
		c.holds[whenUnsettled] = true
		return nil, nil
	}
	if c.flow, err = readWorkflow(c.Repo.Top, a.Scale); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(c.flow.Steps, func(s step) bool { return s.Returns == returnsTasks }) {
		return nil, nil
	}
	// With no step to break it down, the request is the one task.
	only := task{ID: "build", Goal: c.Goal, AllowedArtifacts: a.AllowedArtifacts, AcceptanceCriteria: a.AcceptanceCriteria, Verification: a.Verification}
	if c.draft, err = c.finalPlan(breakdown{Validate: a.Validate, Tasks: []task{only}}); err != nil {
		return nil, err
	}
	_, faults, err = c.checkPlan(ctx, c.draft)
	return faults, err
}

func (c *course) readBreakdown(ctx context.Context, b breakdown) (faults []string, err error) {
	if len(b.Tasks) == 0 {
		return []string{"`tasks` is empty"}, nil
	}
	if c.draft, err = c.finalPlan(b); err != nil {
		return nil, err
	}
	loaded, faults, err := c.checkPlan(ctx, c.draft)
	if loaded == nil {
		return faults, err
	}
	more, err := c.checkDivision(ctx, b.Tasks)
	return slices.Concat(faults, checkProvable(b.Tasks), more), err
}

// finalPlan writes the plan that carries out the tasks.
func (c *course) finalPlan(b breakdown) ([]byte, error) {
	o := outline{Goal: c.Goal, Gates: c.gates}
	o.Design, o.Target, o.Agent = b.Design, c.Run.Target, c.Run.Executor
	o.Constraints = slices.Clone(c.said)
	for _, nonGoal := range c.analysis.NonGoals {
		o.Constraints = append(o.Constraints, "Non-goal: "+nonGoal)
	}
	if len(c.documents) > 0 {
		o.Design = strings.TrimSpace(o.Design + "\n\nThe approved documents: " + strings.Join(c.paths(), ", "))
	}
	// A model does not get to replace the repository's own gates.
	validate := c.gates.Over(*c.config).Validate
	if len(validate) == 0 {
		if o.Validate = distinct(b.Validate); o.Validate == nil {
			o.Validate = detectedTest(c.Repo.Top)
		}
		validate = o.Validate
	}
	if len(c.flow.FinalReview) > 0 {
		o.FinalReview.Reviewer = distinct(c.config.FinalReview.Reviewer, c.flow.FinalReview)
	}
	closing := worker{task: c.flow.ClosingBuilder, FunctionalRole: c.flow.ClosingBuilder.ID, AllowEmpty: true, Review: []string{}}
	closing.Verification = distinct(closing.Verification, validate)
	for _, t := range b.Tasks {
		o.Workers = append(o.Workers, worker{task: t})
		closing.DependsOn = append(closing.DependsOn, t.ID)
		closing.AllowedArtifacts = distinct(closing.AllowedArtifacts, t.AllowedArtifacts)
	}
	if closing.ID != "" {
		o.Workers = append(o.Workers, closing)
	}
	return o.encode()
}

func detectedTest(root string) []string {
	if test := plan.DetectTest(os.DirFS(root)); test != "" {
		return []string{test}
	}
	return nil
}

func (c *course) paths() (paths []string) {
	for _, d := range c.documents {
		paths = append(paths, d.path)
	}
	return paths
}
