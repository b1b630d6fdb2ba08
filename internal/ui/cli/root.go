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
	addVerboseFlag(root)
	addSection(root, "Run a plan", newDemoCommand(), newInitCommand(), newPlanCommand(), newPhaseCommand(), newLandCommand())
	addSection(root, "Look at a run", newStatusCommand(), newRunsCommand(), newLogCommand(), newReportCommand())
	addSection(root, "Steer a run", newAnswerCommand(), newApproveCommand(), newOpenCommand(), newAbortCommand(), newUndoCommand())
	addSection(root, "Work with any branch", newCheckCommand(), newReviewCommand(), newMergeCommand(), newWorktreesCommand(), newHookCommand())
	root.AddCommand(newCleanCommand(), newContentCommand(), newDoctorCommand(), newMCPCommand(), newSignalCommand())
	addCompletions(root)
	addCompletionCommand(root)
	return root
}

// addSection adds commands that --help lists under one heading.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
