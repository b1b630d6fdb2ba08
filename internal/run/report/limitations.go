package report

import (
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// openLimitations returns what w could not verify, less what a validator says
// that it has verified since. A validator's silence settles nothing.
func openLimitations(run *store.Run, w *schedule.Task) []job.Limitation {
	return slices.DeleteFunc(slices.Clone(w.Report.Limitations), func(l job.Limitation) bool {
		settles := func(d job.Disposition) bool { return d.Applied && strings.Contains(d.Finding, l.Reason) }
		return slices.ContainsFunc(run.Tasks, func(v *schedule.Task) bool {
			return v.Spec.Archetype == archetypes.Validator && v.Status == schedule.TaskPassed && slices.ContainsFunc(v.Report.Dispositions, settles)
		})
	})
}
