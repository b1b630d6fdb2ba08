package cli

import "github.com/spf13/cobra"

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print orch's version",
		Example: "  orch version",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return say(cmd, "orch version %s", cmd.Root().Version) },
	}
}
