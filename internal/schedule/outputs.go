package schedule

import (
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// LacksOutputs decides what follows when the merged result lacks required
// outputs: the last synthesizer that may write one is refused, or else the run is blocked.
func (s *State) LacksOutputs(missing []string) Fact {
	const lack = "required_outputs are missing from the merged result: "
	accepted, _ := s.Accepted()
	for _, w := range slices.Backward(accepted) {
		may := allows(w.Spec.AllowedArtifacts, w.Spec.ForbiddenArtifacts)
		owed := slices.DeleteFunc(slices.Clone(missing), func(output string) bool { return !may(output) })
		if w.Spec.Archetype == archetypes.Synthesizer && len(owed) > 0 {
			return s.refusal(w, Refused{Reason: job.ReasonVerification, Detail: lack + text.List(owed, 10)})
		}
	}
	return Halted{Status: StatusBlocked, Detail: lack + text.List(missing, 10) + "; only a synthesizer may write them"}
}
