// Package cli is orch's command line: one file to a command.
package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/version"
)

// Main runs orch with the given arguments and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := interruptible()
	defer stop()

	root := NewCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return exitCode(ctx, root.ExecuteContext(ctx), stderr)
}

// NewCommand returns the whole tree of commands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "orch",
		Short: "Run workers in git worktrees, and land only in-scope work that passes its checks",
		Example: `  orch demo
  orch init && orch phase run`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newAbortCommand(),
		newAnswerCommand(),
		newApproveCommand(),
		newCheckCommand(),
		newCleanCommand(),
		newContentCommand(),
		newDemoCommand(),
		newDoctorCommand(),
		newHookCommand(),
		newLandCommand(),
		newLogCommand(),
		newMCPCommand(),
		newMergeCommand(),
		newOpenCommand(),
		newPhaseCommand(),
		newReportCommand(),
		newReviewCommand(),
		newRunsCommand(),
		newStatusCommand(),
		newUndoCommand(),
		newInitCommand(),
		newPlanCommand(),
		newSignalCommand(),
	)
	addCompletions(root)
	return root
}
