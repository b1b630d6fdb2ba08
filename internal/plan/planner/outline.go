package planner

import (
	"bytes"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
)

// outline is a plan as a person would write it: what is left out comes from the
// configuration. A list that is empty, and not nil, overrides that.
type outline struct {
	Goal            string                `json:"goal,omitempty"`
	Design          string                `json:"design,omitempty"`
	Constraints     []string              `json:"constraints,omitempty"`
	Target          string                `json:"target,omitempty"`
	Agent           string                `json:"agent,omitempty"`
	Agents          map[string]plan.Agent `json:"agents,omitempty"`
	Sandbox         plan.Sandbox          `json:"sandbox,omitempty"`
	Writable        []string              `json:"writable,omitempty"`
	RequiredOutputs []string              `json:"required_outputs,omitzero"`
	plan.Gates
	Budgets       budgets           `json:"budgets,omitzero"`
	BarrierRules  plan.BarrierRules `json:"barrier_rules,omitzero"`
	Merge         mergeRules        `json:"merge,omitzero"`
	FinalReview   finalReview       `json:"final_review,omitzero"`
	Land          plan.Land         `json:"land,omitempty"`
	Mode          string            `json:"orchestration_mode,omitempty"`
	WorkerAdapter string            `json:"worker_adapter,omitempty"`
	TaskID        string            `json:"task_id,omitempty"`
	Topic         string            `json:"topic,omitempty"`
	Notes         []string          `json:"notes,omitempty"`
	Workers       []worker          `json:"workers,omitempty"`
}

type budgets struct {
	MaxBuilders int `json:"max_builders,omitempty"`
}

type mergeRules struct {
	Policy          plan.Policy `json:"policy,omitempty"`
	OutputArtifacts []string    `json:"output_artifacts,omitzero"`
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
	Reads          string               `json:"reads,omitempty"`
	SettingsFrom   string               `json:"settings_from,omitempty"`
	DoneWhen       []string             `json:"done_when,omitempty"`
	StopConditions []string             `json:"stop_conditions,omitempty"`
	CommitPrefix   string               `json:"commit_prefix,omitempty"`
	AllowEmpty     bool                 `json:"allow_empty,omitempty"`
	Review         []string             `json:"review,omitzero"`
	WorkerRoot     string               `json:"worker_root,omitempty"`
}

// landNothing drops the configured gates and ceremony from a run that only reads.
func (o *outline) landNothing() {
	o.Validate, o.RequiredOutputs, o.Land = []string{}, []string{}, plan.LandLocal
}

// checkOutAll is for a run that writes documents, which a configured sparse checkout need not cover.
func (o *outline) checkOutAll() { o.Worktrees.Sparse = []string{} }

func (o *outline) encode() ([]byte, error) {
	var out bytes.Buffer
	err := plan.EncodeYAML(&out, o)
	return out.Bytes(), err
}

// distinct joins lists, and keeps the first of equal entries.
func distinct(lists ...[]string) (joined []string) {
	for _, value := range slices.Concat(lists...) {
		if !slices.Contains(joined, value) {
			joined = append(joined, value)
		}
	}
	return joined
}
