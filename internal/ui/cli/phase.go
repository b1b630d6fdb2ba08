package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

func newPhaseCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "phase",
		Short:   "Run a plan through its phases",
		Example: "  orch phase run\n  orch phase list",
	}, newPhaseRunCommand(), newPhaseListCommand())
}

func newPhaseListCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:     "list",
		Short:   "Show the four phases, their workers and how far the run has come",
		Example: "  orch phase list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p := &plan.Plan{}
			run, err := observe(cmd, id)
			switch {
			case err == nil:
				p = run.Plan
			case !errors.Is(err, store.ErrNone):
				return err
			default:
				// Without a plan there are still the phases to show.
				if loaded, err := inspectPlan(cmd, ""); err == nil {
					p = loaded.Plan
				}
			}
			rows := [][]string{{"PHASE", "ARCHETYPE", "STATUS", "WORKERS"}}
			for _, kind := range archetypes.All() {
				var ids []string
				for _, w := range p.Workers {
					if w.Archetype == kind {
						ids = append(ids, w.ID)
					}
				}
				idle := len(ids) == 0 && (kind != archetypes.Validator || len(p.Validate) == 0)
				rows = append(rows, []string{string(kind.Phase()), string(kind), phaseStatus(run, kind.Phase(), idle), text.List(ids, 8)})
			}
			return say(cmd, "%s", strings.Join(text.Columns(rows), "\n"))
		},
	})
}

func phaseStatus(run *store.Run, phase archetypes.Phase, idle bool) string {
	switch {
	case idle:
		return "skipped"
	case run == nil || run.Phase.Before(phase):
		return "planned"
	case run.Phase == phase && run.Status != schedule.StatusLanded && run.Status != schedule.StatusPaused:
		return string(run.Standing())
	}
	judged, ok := run.Barriers[phase]
	if !ok {
		return string(schedule.BarrierOK)
	}
	return fmt.Sprintf("%s (%d/%d)", judged.Verdict, judged.Passed, judged.Total)
}
