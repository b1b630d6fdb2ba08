// Package plan reads a plan and its configuration, fills in the defaults and
// checks the result.
package plan

import (
	"fmt"
	"time"

	"github.com/orch/orch/archetypes"
)

// Plan is a resolved plan: checked, and with every default filled in. Its JSON
// form is itself a valid plan.
type Plan struct {
	Goal               string              `json:"goal"`
	Design             string              `json:"design"`
	Constraints        []string            `json:"constraints"`
	Target             string              `json:"target"`
	ForbiddenArtifacts []string            `json:"forbidden_artifacts"`
	RequiredOutputs    []string            `json:"required_outputs"`
	Validate           []string            `json:"validate"`
	Agent              string              `json:"agent"`
	Agents             map[string]Agent    `json:"agents,omitempty"`
	Sandbox            Sandbox             `json:"sandbox"`
	Review             []string            `json:"review,omitempty"`
	Reviewers          map[string]Reviewer `json:"reviewers,omitempty"`
	Guard              Guard               `json:"guard,omitzero"`
	Budgets            Budgets             `json:"budgets"`
	BarrierRules       BarrierRules        `json:"barrier_rules"`
	Merge              Merge               `json:"merge"`
	FinalReview        FinalReview         `json:"final_review"`
	OnOverlap          OnOverlap           `json:"on_overlap"`
	BranchPrefix       string              `json:"branch_prefix"`
	Worktrees          Worktrees           `json:"worktrees,omitzero"`
	Notify             string              `json:"notify,omitempty"`
	Land               Land                `json:"land"`
	Remote             Remote              `json:"remote,omitzero"`

	// The worker contract's fields.
	OrchestrationMode string   `json:"orchestration_mode"`
	ControllerRuntime string   `json:"controller_runtime"`
	PlatformAdapter   string   `json:"platform_adapter"`
	TaskID            string   `json:"task_id"`
	PaperType         string   `json:"paper_type"`
	Topic             string   `json:"topic"`
	Notes             []string `json:"notes,omitempty"`

	Workers []Worker `json:"workers"`
}

// Worker is one task. It stands alone: whatever it inherits from the plan has
// been copied in.
type Worker struct {
	ID        string               `json:"id"`
	Archetype archetypes.Archetype `json:"archetype"`

	Goal               string   `json:"goal"`
	DoneWhen           []string `json:"done_when,omitempty"`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitempty"`
	StopConditions     []string `json:"stop_conditions"`
	Context            []string `json:"context,omitempty"`

	// Exactly one of Run, Agent and Branch is set.
	Run    string `json:"run,omitempty"`
	Agent  string `json:"agent,omitempty"`
	Branch string `json:"branch,omitempty"`

	AllowedArtifacts []string `json:"allowed_artifacts"`
	// ForbiddenArtifacts includes the plan's list, the plan file, .orch/ and,
	// for all but synthesizers, the required outputs.
	ForbiddenArtifacts []string `json:"forbidden_artifacts"`
	Verification       []string `json:"verification,omitempty"`
	// DependsOn includes the order that on_overlap: serialize adds.
	DependsOn []string `json:"depends_on,omitempty"`

	MaxAttempts  int               `json:"max_attempts"`
	AllowEmpty   bool              `json:"allow_empty,omitempty"`
	Approval     bool              `json:"approval,omitempty"`
	Timeout      Duration          `json:"timeout"`
	Env          map[string]string `json:"env,omitempty"`
	CommitPrefix string            `json:"commit_prefix,omitempty"`
	// Review lists the reviews that the work must pass, in order.
	Review         []string `json:"review"`
	ReviewRequired bool     `json:"review_required"`
	FunctionalRole string   `json:"functional_role"`
	RequiredSkills []string `json:"required_skills"`
	RequiredMCP    []string `json:"required_mcp,omitempty"`
	WorkerRoot     string   `json:"worker_root,omitempty"`
}

// HumanReview is the entry of Worker.Review that waits for a person's verdict.
const HumanReview = "human"

// Agent tunes a built-in agent, or defines one by Command or ACP.
type Agent struct {
	Model   string            `json:"model,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Command string            `json:"command,omitempty"`
	ACP     string            `json:"acp,omitempty"`
}

// Reviewer says who reads for one review role: an agent or a command.
type Reviewer struct {
	Agent string `json:"agent,omitempty"`
	Run   string `json:"run,omitempty"`
}

// Guard holds the rules for branches that no plan describes.
type Guard struct {
	Protect  []string      `json:"protect,omitempty"`
	Branches []GuardBranch `json:"branches,omitempty"`
}

// GuardBranch is the scope of the branches whose names fit Match.
type GuardBranch struct {
	Match              string   `json:"match"`
	AllowedArtifacts   []string `json:"allowed_artifacts,omitempty"`
	ForbiddenArtifacts []string `json:"forbidden_artifacts,omitempty"`
}

// Budgets are a run's hard limits.
type Budgets struct {
	MaxBuilders  int      `json:"max_builders"`
	MaxSubagents int      `json:"max_subagents"`
	MaxDepth     int      `json:"max_depth"`
	MaxSteps     int      `json:"max_steps"`
	Timeout      Duration `json:"timeout"`
	MaxFileSize  Size     `json:"max_file_size"`
	MaxCostUSD   float64  `json:"max_cost_usd,omitempty"` // 0 is no limit
}

// BarrierRules say how many workers of a phase must pass.
type BarrierRules struct {
	OnFailure       OnFailure `json:"on_failure"`
	MinSuccessRatio float64   `json:"min_success_ratio"`
}

// Merge says how accepted branches are joined.
type Merge struct {
	Policy          Policy       `json:"policy"`
	Agent           string       `json:"agent"`
	History         History      `json:"history"`
	OutputArtifacts []string     `json:"output_artifacts"`
	Regenerate      []Regenerate `json:"regenerate,omitempty"`
}

// Controller, as Merge.Agent, stands for the plan's controller_runtime.
const Controller = "controller"

// Regenerate settles a conflict that is confined to Paths by running a command.
type Regenerate struct {
	Paths []string `json:"paths"`
	Run   string   `json:"run"`
}

// FinalReview names who reads the merged result before it lands.
type FinalReview struct {
	Reviewer []string `json:"reviewer"`
	Gate     string   `json:"gate"`
}

// Worktrees says where workers' worktrees live and how they are prepared.
type Worktrees struct {
	Root     string   `json:"root,omitempty"`
	Setup    []string `json:"setup,omitempty"`
	Teardown []string `json:"teardown,omitempty"`
	Copy     []string `json:"copy,omitempty"`
	Keep     []string `json:"keep,omitempty"`
	Sparse   []string `json:"sparse,omitempty"`
}

// Remote sends attempts to other machines through Temporal.
type Remote struct {
	Address   string `json:"address,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	TaskQueue string `json:"task_queue,omitempty"`
	Git       string `json:"git,omitempty"`
}

// The plan's enumerations.
type (
	// Sandbox says which workers run under bubblewrap.
	Sandbox string
	// OnFailure says what a failed worker does to its phase.
	OnFailure string
	// Policy says what happens when two branches conflict.
	Policy string
	// History is the shape of the commits that land.
	History string
	// OnOverlap says what to do about unordered writers that share paths.
	OnOverlap string
	// Land says how the result reaches the target.
	Land string
)

// The values of the plan's enumerations; the first of each is its default.
const (
	SandboxAuto     Sandbox = "auto"
	SandboxRequired Sandbox = "required"
	SandboxOff      Sandbox = "off"

	FailureDegrade OnFailure = "degrade"
	FailureBlock   OnFailure = "block"
	FailureRetry   OnFailure = "retry"

	PolicyConflictMatrix Policy = "synthesize_with_conflict_matrix"
	PolicyConsensus      Policy = "consensus_then_gaps"
	PolicyAdjudication   Policy = "controller_adjudication"

	HistoryMerge  History = "merge"
	HistoryLinear History = "linear"

	OverlapWarn      OnOverlap = "warn"
	OverlapSerialize OnOverlap = "serialize"
	OverlapError     OnOverlap = "error"

	LandLocal Land = "local"
	LandPR    Land = "pr"
)

// Size is a number of bytes.
type Size int64

// Duration is a length of time that is written as text, such as "30m".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration: write it as 90s, 30m or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}
