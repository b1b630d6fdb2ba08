package sim

import (
	"slices"

	"github.com/orch/orch/internal/run/schedule"
)

// checkStack holds each pull request of a stack to the promise: it adds its worker's work
// and no other to the one beneath it, has what that depends on, and its tree has passed.
func (w *world) checkStack(accepted []*schedule.Task) {
	base := w.git.byID[w.state.Base.Commit]
	heads := map[string]*commit{"": base}
	for _, part := range w.state.Stack {
		t, head, below := w.state.Task(part.Worker), w.keep(w.git.byID[part.Head.Commit]), heads[part.On]
		if below == nil || !head.holds(below) || !slices.Contains(w.state.Pushed, head.Commit) {
			violate("%+v is not on what is proposed before it, or is pushed unannounced", part)
		}
		heads[t.ID] = head
		w.checkValidated(head)
		for _, path := range head.files.changedFrom(below.files) {
			if !slices.Contains(t.Spec.AllowedArtifacts, path) {
				violate("the pull request of %s changes %s", t.ID, path)
			}
		}
		for _, other := range accepted {
			if slices.Contains(t.Spec.DependsOn, other.ID) && len(other.Result().Files) > 0 && below.files[other.ID] == "" {
				violate("the pull request of %s is without %s", t.ID, other.ID)
			}
		}
	}
	for _, t := range accepted {
		if own := w.git.byID[t.Result().Commit].files[t.ID]; w.state.ProposedAs.Stack && heads[t.ID] == nil && len(t.Result().Files) > 0 && base.files[t.ID] == "" && own != "" {
			violate("%s is in no pull request", t.ID)
		}
	}
}
