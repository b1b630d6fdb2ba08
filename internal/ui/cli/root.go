// Package cli is orch's command line: a file to each command, or to a few that go together.
package cli

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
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

// --help lists commands in the order of their use.
func init() { cobra.EnableCommandSorting = false } //nolint:gochecknoinits // set once, before any tree is built

// NewCommand returns the whole tree of commands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "orch",
		Short: "Run workers in git worktrees, and land only in-scope work that passes its checks",
		Example: `  orch run "fix the login redirect"
  orch review
  orch land`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	addVerboseFlag(root)
	addSection(root, "Every day", newRunCommand(), newStatusCommand(), newReviewCommand(), newTellCommand(), newLandCommand(), newMergeCommand(), newUndoCommand())
	addSection(root, "Steer a worker", newLogCommand(), newAttachCommand(), newAnswerCommand(), newApproveCommand(), newAllowCommand(), newPickCommand(), newOpenCommand(), newAbortCommand())
	addSection(root, "Pull requests", newFollowCommand(), newFixCommand())
	addSection(root, "Plans of several workers", newPlanCommand(), newPhaseCommand())
	addSection(root, "Branches and runs", newCheckCommand(), newQueueCommand(), newWorktreesCommand(), newRunsCommand(), newReportCommand(), newCleanCommand())
	addSection(root, "Set up", newDemoCommand(), newInitCommand(), newDoctorCommand(), newHookCommand(), newMCPCommand())
	root.AddCommand(newContentCommand(), newSignalCommand(), newVersionCommand())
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

// inRepo is the RunE of a command that works on the repository of the working directory.
func inRepo(run func(cmd *cobra.Command, repo *git.Repo, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		repo, err := git.Open(cmd.Context(), ".")
		if err != nil {
			return err
		}
		return run(cmd, repo, args)
	}
}

// say prints a line on stdout.
func say(cmd *cobra.Command, format string, args ...any) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
	return err
}

func addVerboseFlag(root *cobra.Command) {
	root.PersistentFlags().Bool("verbose", false, "print each git command and its time on stderr")
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if isVerbose(cmd) {
			git.Trace(gitTracer(cmd.ErrOrStderr()))
		}
	}
}

func isVerbose(cmd *cobra.Command) bool {
	verbose, _ := cmd.Flags().GetBool("verbose")
	return verbose
}

// urlSecrets matches the parts of a URL that may hold a password or a token.
var urlSecrets = text.Pattern(`(://)(?:.*@)?([^?]*).*`)

// gitTracer prints a line for each command, without its settings or its input.
func gitTracer(w io.Writer) git.Tracer {
	out, masker := log.New(w, "", 0), secret.NewMasker(secret.InEnv(os.Environ()))
	spell := func(arg string) string { return text.Word(urlSecrets().ReplaceAllString(masker.String(arg), "$1$2")) }
	return func(dir string, args []string, took time.Duration) {
		words := text.Each(append([]string{"-C", cmp.Or(dir, ".")}, args...), spell)
		out.Printf("orch: %7.1f ms git %s", took.Seconds()*1000, strings.Join(words, " "))
	}
}
