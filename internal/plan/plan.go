// Package plan reads a plan and its configuration, fills in the defaults and
// checks the result.
package plan

import "github.com/orch/orch/archetypes"

// Plan is a resolved plan: checked, and with every default filled in. Its JSON
// form is itself a valid plan.
//
// The json tags name the keys that a plan may hold, and the `is` tags name the
// rule in rules.go that a key's value must pass.
type Plan struct {
	Goal               string              `json:"goal"`
	Design             string              `json:"design"`
	Constraints        []string            `json:"constraints"`
	Target             string              `json:"target" is:"branch"`
	ForbiddenArtifacts []string            `json:"forbidden_artifacts" is:"pattern"`
	RequiredOutputs    []string            `json:"required_outputs" is:"pattern"`
	Validate           []string            `json:"validate" is:"command"`
	Flaky              []string            `json:"flaky,omitzero" is:"command"`
	Agent              string              `json:"agent" is:"agent"`
	Agents             map[string]Agent    `json:"agents,omitempty"`
	Sandbox            Sandbox             `json:"sandbox" is:"sandbox"`
	Writable           []string            `json:"writable,omitempty" is:"path"`
	Review             []string            `json:"review" is:"review"`
	Reviewers          map[string]Reviewer `json:"reviewers,omitempty"`
	Guard              Guard               `json:"guard,omitzero"`
	Budgets            Budgets             `json:"budgets"`
	BarrierRules       BarrierRules        `json:"barrier_rules"`
	Merge              Merge               `json:"merge"`
	FinalReview        FinalReview         `json:"final_review"`
	OnOverlap          OnOverlap           `json:"on_overlap" is:"on_overlap"`
	BranchPrefix       string              `json:"branch_prefix" is:"prefix"`
	Worktrees          Worktrees           `json:"worktrees,omitzero"`
	Notify             string              `json:"notify"`
	Land               Land                `json:"land" is:"land"`
	PullRequest        PullRequest         `json:"pull_request,omitzero"`
	Remote             Remote              `json:"remote,omitzero"`
	// WorkerAdapter is the adapter that was asked for, or [Auto]. PlatformAdapter
	// is only a label, since the contract has no name for "whichever suits".
	WorkerAdapter string `json:"worker_adapter" is:"worker_adapter"`

	// The worker contract's fields.
	OrchestrationMode string   `json:"orchestration_mode" is:"mode"`
	ControllerRuntime string   `json:"controller_runtime"`
	PlatformAdapter   string   `json:"platform_adapter" is:"adapter"`
	TaskID            string   `json:"task_id"`
	PaperType         string   `json:"paper_type"`
	Topic             string   `json:"topic"`
	Notes             []string `json:"notes,omitzero"`

	Workers []Worker `json:"workers"`
}

// Worker is one task. It stands alone: whatever it inherits from the plan has
// been copied in.
type Worker struct {
	ID        string               `json:"id" is:"id"`
	Archetype archetypes.Archetype `json:"archetype" is:"archetype"`

	Goal               string   `json:"goal"`
	DoneWhen           []string `json:"done_when,omitempty"`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitempty"`
	StopConditions     []string `json:"stop_conditions"`
	Context            []string `json:"context,omitempty" is:"context"`
	// Reads is the revision that an explorer's worktree holds, if not the run's
	// base. A run replaces it by the commit that it names.
	Reads string `json:"reads,omitempty" is:"branch"`
	// SettingsFrom is the revision whose agent settings an explorer gets, if not the run's base.
	SettingsFrom string `json:"settings_from,omitempty" is:"branch"`

	// Exactly one of Run, Agent and Branch is set.
	Run    string `json:"run,omitempty"`
	Agent  string `json:"agent,omitempty" is:"agent"`
	Branch string `json:"branch,omitempty" is:"branch"`

	// Candidates names an agent for each attempt that is made side by side, or is their
	// number. Resolving makes a worker of each, whose CandidateOf is the id of this one.
	Candidates  []string `json:"candidates,omitempty" is:"candidate"`
	CandidateOf string   `json:"candidate_of,omitempty" is:"id"`
	// Pick is who chooses among the candidates: an agent, or [HumanReview].
	Pick string `json:"pick,omitempty" is:"picker"`

	AllowedArtifacts []string `json:"allowed_artifacts" is:"pattern"`
	// ForbiddenArtifacts includes the plan's list, the plan file, .orch/ and,
	// for all but synthesizers, the required outputs.
	ForbiddenArtifacts []string `json:"forbidden_artifacts" is:"pattern"`
	Verification       []string `json:"verification,omitempty" is:"command"`
	// DependsOn includes the order that on_overlap: serialize adds, and with one candidate all of them.
	DependsOn []string `json:"depends_on,omitempty"`

	MaxAttempts  int               `json:"max_attempts" is:"positive"`
	AllowEmpty   bool              `json:"allow_empty,omitempty"`
	Approval     bool              `json:"approval,omitempty"`
	Timeout      Duration          `json:"timeout" is:"positive"`
	Env          map[string]string `json:"env,omitempty" is:"env"`
	CommitPrefix string            `json:"commit_prefix,omitempty"`
	// Review lists the reviews that the work must pass, in order.
	Review         []string `json:"review" is:"review"`
	ReviewRequired bool     `json:"review_required"`
	FunctionalRole string   `json:"functional_role"`
	RequiredSkills []string `json:"required_skills"`
	RequiredMCP    []string `json:"required_mcp,omitempty"`
	WorkerRoot     string   `json:"worker_root,omitempty"`
}

// Names with a meaning of their own.
const (
	// Auto leaves the choice of an agent or an adapter to orch.
	Auto = "auto"
	// HumanReview is the entry of Worker.Review that waits for a person's verdict.
	HumanReview = "human"
	// IndependentReviewer, in FinalReview.Reviewer, asks for another agent than the builders'.
	IndependentReviewer = "independent_runtime_or_worker"
	// ItemVariable is the entry of Worker.Env that holds a foreach worker's item.
	ItemVariable = "ORCH_ITEM"
)

// The contract's orchestration modes and platform adapters.
const (
	ModeNone      = "none"
	ModeDelegated = "delegated_workers"
	ModeSwarm     = "review_swarm"

	AdapterGeneric = "generic_prompt"
	AdapterCodex   = "codex_subagent"
	AdapterClaude  = "claude_cowork"
)

// Agent tunes a built-in agent, or defines one by Command or ACP.
type Agent struct {
	Model   string            `json:"model,omitempty"`
	Args    []string          `json:"args,omitzero"`
	Env     map[string]string `json:"env,omitempty" is:"env"`
	Command string            `json:"command,omitempty"`
	ACP     string            `json:"acp,omitempty"`
}

// Reviewer says who reads for one review role: an agent or a command.
type Reviewer struct {
	Agent string `json:"agent,omitempty" is:"agent"`
	Run   string `json:"run,omitempty"`
}

// Guard holds the rules for branches that no plan describes.
type Guard struct {
	Protect  []string      `json:"protect,omitzero" is:"branches"`
	Branches []GuardBranch `json:"branches,omitzero"`
}

// GuardBranch is the scope of the branches whose names fit Match.
type GuardBranch struct {
	Match              string   `json:"match" is:"branches"`
	AllowedArtifacts   []string `json:"allowed_artifacts,omitempty" is:"pattern"`
	ForbiddenArtifacts []string `json:"forbidden_artifacts,omitempty" is:"pattern"`
}

// Budgets are a run's hard limits.
type Budgets struct {
	MaxBuilders  int      `json:"max_builders" is:"positive"`
	MaxSubagents int      `json:"max_subagents" is:"positive"`
	MaxChecks    int      `json:"max_checks" is:"positive"`
	MaxDepth     int      `json:"max_depth" is:"positive"`
	MaxSteps     int      `json:"max_steps" is:"positive"`
	Timeout      Duration `json:"timeout" is:"positive"`
	MaxFileSize  Size     `json:"max_file_size" is:"positive"`
	MaxCostUSD   float64  `json:"max_cost_usd,omitempty"` // 0 is no limit
}

// BarrierRules say how many workers of a phase must pass.
type BarrierRules struct {
	OnFailure       OnFailure `json:"on_failure" is:"on_failure"`
	MinSuccessRatio float64   `json:"min_success_ratio" is:"ratio"`
}

// Merge says how accepted branches are joined.
type Merge struct {
	Policy          Policy       `json:"policy" is:"policy"`
	Agent           string       `json:"agent" is:"merger"`
	History         History      `json:"history" is:"history"`
	OutputArtifacts []string     `json:"output_artifacts" is:"file"`
	Regenerate      []Regenerate `json:"regenerate,omitzero"`
	Settle          Settle       `json:"settle,omitempty" is:"settle"`
}

// Controller is the Merge.Agent that stands for the plan's controller_runtime.
const Controller = "controller"

// Regenerate settles a conflict that is confined to Paths by running a command.
type Regenerate struct {
	Paths []string `json:"paths" is:"pattern"`
	Run   string   `json:"run"`
}

// FinalReview names who reads the merged result before it lands.
type FinalReview struct {
	Reviewer []string `json:"reviewer" is:"final"`
	Gate     string   `json:"gate" is:"gate"`
}

// Worktrees says where workers' worktrees live and how they are prepared.
type Worktrees struct {
	Root     string   `json:"root,omitempty"`
	Setup    []string `json:"setup,omitzero" is:"command"`
	Teardown []string `json:"teardown,omitzero" is:"command"`
	Copy     []string `json:"copy,omitzero" is:"pattern"`
	Keep     []string `json:"keep,omitzero" is:"pattern"`
	Sparse   []string `json:"sparse,omitzero" is:"pattern"`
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
	// Sandbox says whether jobs are confined.
	Sandbox string
	// OnFailure says what a failed worker does to its phase.
	OnFailure string
	// Policy says what happens when two branches conflict.
	Policy string
	// History is the shape of the commits that land.
	History string
	// Settle says whether orch may keep both sides of a conflict. Empty is [SettleAuto].
	Settle string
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

	SettleAuto Settle = "auto"
	SettleOff  Settle = "off"

	OverlapWarn      OnOverlap = "warn"
	OverlapSerialize OnOverlap = "serialize"
	OverlapError     OnOverlap = "error"

	LandLocal Land = "local"
	LandPR    Land = "pr"
)
