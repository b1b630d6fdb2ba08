package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/ui/mcp"
)

func newMCPCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve orch to an agent over the Model Context Protocol, on stdio",
		Long: `Serve orch to an agent over the Model Context Protocol, on stdio. With its tools the agent
can take a task or a plan from its start to landing, and bring you the workers' questions on the way.
A run goes on when the client has gone. "orch init --skill" teaches an agent to use them.`,
		Example: `  claude mcp add orch -- orch mcp
  codex mcp add orch -- orch mcp --dir ~/src/shop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if info, _ := os.Stat(dir); info == nil || !info.IsDir() {
				return usageError(cmd, fmt.Errorf("--dir: %s is not a directory", dir))
			}
			program, err := os.Executable()
			if err != nil {
				return err
			}
			return mcp.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), mcp.Options{Dir: dir, Program: program, Version: cmd.Root().Version})
		},
	}
	cmd.Flags().StringVar(&dir, "dir", ".", "the repository to serve")
	cmd.AddCommand(&cobra.Command{
		Use:     mcp.DriveCommand,
		Short:   "Drive one run for the server, which starts this itself",
		Example: "  orch mcp",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return mcp.Drive(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
	return cmd
}
