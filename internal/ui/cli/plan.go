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
	opts := plan.LoadOptions{File: file, Stdin: cmd.InOrStdin()}
	repo, err := git.Open(cmd.Context(), ".")
	if err == nil {
		opts.Root = repo.Top
		opts.Tracked = func() ([]string, error) { return repo.Tracked(cmd.Context()) }
	} else if file == "" {
		return nil, err
	}
	return plan.Load(opts)
}
