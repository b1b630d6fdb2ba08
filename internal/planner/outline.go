package planner

import (
	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
)

// outline is the file of a plan, with its keys in the order in which a person
// would write them. What is left out comes from the configuration.
type outline struct {
	Goal        string   `json:"goal,omitempty"`
	Design      string   `json:"design,omitempty"`
	Constraints []string `json:"constraints,omitempty"`
	Target      string   `json:"target,omitempty"`
	Agent       string   `json:"agent,omitempty"`
	plan.Gates
	FinalReview finalReview `json:"final_review,omitzero"`
	Notes       []string    `json:"notes,omitempty"`
	Workers     []worker    `json:"workers,omitempty"`
}

type finalReview struct {
	Reviewer []string `json:"reviewer,omitzero"`
}

// task holds the keys of a worker that a model may choose.
type task struct {
	ID                 string   `json:"id"`
	Goal               string   `json:"goal,omitempty"`
	Run                string   `json:"run,omitempty"`
	Context            []string `json:"context,omitzero"`
	AllowedArtifacts   []string `json:"allowed_artifacts,omitzero"`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitzero"`
	Verification       []string `json:"verification,omitzero"`
	DependsOn          []string `json:"depends_on,omitzero"`
	Approval           bool     `json:"approval,omitempty"`
}

type worker struct {
	task
	Archetype      archetypes.Archetype `json:"archetype,omitempty"`
	FunctionalRole string               `json:"functional_role,omitempty"`
	DoneWhen       []string             `json:"done_when,omitempty"`
	CommitPrefix   string               `json:"commit_prefix,omitempty"`
	AllowEmpty     bool                 `json:"allow_empty,omitempty"`
	Review         []string             `json:"review,omitzero"`
}
