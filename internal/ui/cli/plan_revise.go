package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/phases"
)

func newPlanReviseCommand() *cobra.Command {
	var run phases.Options
	var yes bool
	output := planOutput{force: true}
	cmd := &cobra.Command{
		Use:   "revise CHANGE",
		Short: "Have an agent change a plan, and keep the work that the change does not touch",
		Long: `Have an agent update the tasks and documents that a change affects. The next run does only those
tasks again. Work that builders handed back is offered as new tasks, or to drop.`,
		Example: `  orch plan revise "Limit by account, not by key"
  orch plan revise "Take up the handbacks" -f plans/limits.yaml`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, err := output.prepare(cmd)
			if err != nil {
				return err
			}
			loaded, err := inspectPlan(cmd, output.file)
			if err != nil {
				return err
			}
			run.Target = loaded.Plan.Target
			p := newPlanner(cmd, repo, run, yes, cmd.OutOrStdout())
			outcome, err := p.Revise(cmd.Context(), loaded, strings.Join(args, " "))
			if err != nil {
				return err
			} else if outcome.Plan == nil {
				return showUnfinished(cmd, &runOutput{}, outcome)
			}
			fmt.Fprintln(p.Out)
			return output.deliver(cmd, p, outcome)
		},
	}
	addFileFlag(cmd, &output.file)
	addYesFlag(cmd, &yes)
	addPlanningFlags(cmd, &run)
	return cmd
}
