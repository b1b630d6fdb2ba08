package cli

import (
	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/plan"
)

func newPlanCheckCommand() *cobra.Command {
	var file string
	var commands bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "List a plan's errors, its overlapping scopes and the order of its workers",
		Long:  "Check a plan and the configuration under it. Nothing is run or created. Exits 2 if the plan has errors.",
		Example: `  orch plan check
  orch plan check -f plans/upgrade.yaml --commands`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			loaded, err := inspectPlan(cmd, file)
			if err != nil {
				return err
			}
			return plan.Describe(cmd.OutOrStdout(), loaded, commands)
		},
	}
	addFileFlag(cmd, &file)
	cmd.Flags().BoolVar(&commands, "commands", false, "also list every command that the plan can run")
	return cmd
}
