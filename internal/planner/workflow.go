package planner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/plan"
)

// workflow is a file of content/workflows.
type workflow struct {
	Steps []step `json:"steps"`
	// Then names the workflow that follows, and whose other keys apply.
	Then           string   `json:"then"`
	ClosingBuilder task     `json:"closing_builder"`
	FinalReview    []string `json:"final_review"`
}

// step is one worker of a planning run: an author if it Writes, else an explorer.
type step struct {
	ID           string   `json:"id" is:"id"`
	When         string   `json:"when"`
	Role         string   `json:"role"`
	Goal         string   `json:"goal"`
	Run          string   `json:"run"`
	Writes       string   `json:"writes"`
	Template     string   `json:"template"`
	Verification []string `json:"verification"`
	Review       []string `json:"review"`
	Returns      string   `json:"returns"`
	Stop         string   `json:"stop"`
}

// The conditions that When and Stop can name.
const (
	always         = "always"
	whenSettled    = "settled"   // the scale is known
	whenUnsettled  = "unsettled" // the first analysis could not tell the scale
	whenUI         = "ui"
	whenADR        = "adr"
	whenRunning    = "running" // the plan will run as soon as it is made
	whenDocsChange = "documents"
)

// The typed answers that Returns can name.
const (
	returnsAnalysis = "analysis"
	returnsSurvey   = "survey"
	returnsTasks    = "tasks"
	returnsRevision = "revision"
)

// readWorkflow returns a workflow with those that follow it joined on.
func readWorkflow(root, name string) (workflow, error) {
	var steps []step
	for seen := []string{}; !slices.Contains(seen, name); {
		file := "workflows/" + name + ".yaml"
		data, err := content.Read(root, file)
		if err != nil {
			return workflow{}, err
		}
		var w workflow
		if err := plan.Decode(file, data, &w); err != nil {
			return w, err
		}
		for i := range w.Steps {
			if err := w.Steps[i].check(); err != nil {
				return w, fmt.Errorf("%s: step %d: %w", file, i+1, err)
			}
		}
		if steps = append(steps, w.Steps...); w.Then == "" {
			w.Steps = steps
			return w, nil
		}
		seen, name = append(seen, name), w.Then
	}
	return workflow{}, fmt.Errorf("the workflow %s follows itself: correct its `then`", name)
}

func (s *step) check() error {
	if s.ID == "" || s.Goal == "" {
		return errors.New("it needs an id and a goal")
	}
	conditions := []string{always, whenSettled, whenUnsettled, whenUI, whenADR, whenRunning, whenDocsChange}
	return errors.Join(
		respell(&s.When, conditions),
		respell(&s.Stop, conditions),
		respell(&s.Returns, []string{returnsAnalysis, returnsSurvey, returnsTasks, returnsRevision}),
	)
}

func respell(value *string, known []string) (err error) {
	if *value != "" {
		*value, err = plan.Choose(*value, known)
	}
	return err
}
