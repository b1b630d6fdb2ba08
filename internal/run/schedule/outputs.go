package schedule

import (
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// hasOutputs reports whether commit holds the plan's required outputs.
func (p *pass) hasOutputs(commit string) bool {
	switch found := p.process.outputs; {
	case len(p.Plan.RequiredOutputs) == 0:
		return true
	case found.Commit != commit:
		p.want(FindOutputs{commit})
	case len(found.Missing) > 0:
		p.decide(p.lacksOutputs(found.Missing))
	default:
		return true
	}
	return false
}

// lacksOutputs decides what follows when the merged result lacks required
// outputs: the last synthesizer that may write one is refused, or else the run is blocked.
func (s *State) lacksOutputs(missing []string) Fact {
	const lack = "required_outputs are missing from the merged result: "
	accepted, _ := s.Accepted()
	for _, t := range slices.Backward(accepted) {
		owed := where(missing, allows(t.Spec.AllowedArtifacts, t.Spec.ForbiddenArtifacts))
		if t.Spec.Archetype == archetypes.Synthesizer && len(owed) > 0 {
			return s.refusal(t, Refused{Reason: job.ReasonVerification, Detail: lack + text.List(owed, 10)})
		}
	}
	return Halted{Status: StatusBlocked, Detail: lack + text.List(missing, 10) + "; only a synthesizer may write them"}
}
