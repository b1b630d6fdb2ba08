package cli

import (
	"github.com/spf13/cobra"
)

func newPlanShowCommand() *cobra.Command {
	var file string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Print a plan with its configuration and every default filled in",
		Long:  "Print the plan as a run would see it. The output is itself a valid plan.",
		Example: `  orch plan show
  orch plan show --json | jq '.workers[].forbidden_artifacts'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			loaded, err := inspectPlan(cmd, file)
			if err != nil {
				return err
			}
			if asJSON {
				return loaded.Plan.WriteJSON(cmd.OutOrStdout())
			}
			return loaded.Plan.WriteYAML(cmd.OutOrStdout())
		},
	}
	addFileFlag(cmd, &file)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, not YAML")
	return cmd
}
