package cli

import (
	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
)

func newPlanCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "plan",
		Short:   "Write, check and show plans",
		Example: "  orch plan new \"Rate-limit the API\"\n  orch plan check\n  orch plan show --json",
	}, newPlanNewCommand(), newPlanReviseCommand(), newPlanImportCommand(), newPlanCheckCommand(), newPlanShowCommand())
}

// addFileFlag gives cmd the flag that names its plan.
func addFileFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVarP(file, "file", "f", "", "the plan, in YAML or JSON; - for stdin (default orch.yaml at the repository's root)")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml", "json") // fails only for an unknown flag
}

// inspectPlan loads a plan for a command that only looks at it. One that is
// named can be looked at outside a repository too.
func inspectPlan(cmd *cobra.Command, file string) (*plan.Loaded, error) {
	var opts plan.LoadOptions
	repo, err := git.Open(cmd.Context(), ".")
	if err == nil {
		opts = plan.In(cmd.Context(), repo)
	} else if file == "" {
		return nil, err
	}
	opts.File, opts.Stdin = file, cmd.InOrStdin()
	return plan.Load(opts)
}
