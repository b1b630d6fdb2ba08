// Package archetypes defines the four kinds of worker: when each runs and what
// it may do.
package archetypes

import "slices"

// Archetype is a kind of worker.
type Archetype string

// The archetypes, in the order in which they run.
const (
	Explorer    Archetype = "explorer"
	Builder     Archetype = "builder"
	Validator   Archetype = "validator"
	Synthesizer Archetype = "synthesizer"
)

// Phase is the part of a run in which the workers of one archetype work.
type Phase string

// The phases, in order.
const (
	Explore    Phase = "explore"
	Build      Phase = "build"
	Validate   Phase = "validate"
	Synthesize Phase = "synthesize"
)

// All returns the archetypes in the order in which they run.
func All() []Archetype { return []Archetype{Explorer, Builder, Validator, Synthesizer} }

// Phases returns the phases in order.
func Phases() []Phase { return []Phase{Explore, Build, Validate, Synthesize} }

// Phase returns the phase in which a runs, or "" if a is no archetype.
func (a Archetype) Phase() Phase {
	if i := slices.Index(All(), a); i >= 0 {
		return Phases()[i]
	}
	return ""
}

// Writes reports whether a gets a branch whose work can land. The others are
// read-only.
func (a Archetype) Writes() bool { return a == Builder || a == Synthesizer }

// Before reports whether p runs before other.
func (p Phase) Before(other Phase) bool {
	return slices.Index(Phases(), p) < slices.Index(Phases(), other)
}
