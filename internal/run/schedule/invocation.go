package schedule

import (
	"fmt"

	"github.com/orch/orch/archetypes"
)

// Invocation is how a run was last asked for, which is how it is to go on.
type Invocation struct {
	// Command is what a person types, if the plan is generated. It has the flags in it.
	Command string `json:"command,omitempty"`
	// Task names a run of `orch run`, after its first worker.
	Task string `json:"task,omitempty"`
	// RoundOf is the number of the pull request of which the run is a round.
	RoundOf int `json:"round_of,omitempty"`

	Through       archetypes.Phase `json:"through,omitempty"`
	NoLand        bool             `json:"no_land,omitempty"`
	Target        string           `json:"target,omitempty"`
	Jobs          int              `json:"jobs,omitempty"`
	Executor      string           `json:"executor,omitempty"`
	WorkerAdapter string           `json:"worker_adapter,omitempty"`

	// SettingsFrom is the commit whose agent settings reviewers get, if not the target's.
	SettingsFrom string `json:"settings_from,omitempty"`

	// Config identifies the configuration that the plan was read over.
	Config string `json:"config,omitempty"`
}

// RoundEnded is the error for asking more of a round that is over.
func (i Invocation) RoundEnded() error {
	return fmt.Errorf("that was a round of pull request %d, and has ended: `orch fix %[1]d` starts another, and takes --allow", i.RoundOf)
}

// lastPhase is the phase after which the run pauses, or "" if it is to land.
func (i Invocation) lastPhase() archetypes.Phase {
	if i.NoLand && i.Through == "" {
		return archetypes.Synthesize
	}
	return i.Through
}
