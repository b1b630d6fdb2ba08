package cli

import "github.com/spf13/cobra"

func newPhaseCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "phase",
		Short:   "Run a plan through its phases",
		Example: "  orch phase run\n  orch phase list",
	}, newPhaseRunCommand(), newPhaseListCommand())
}
