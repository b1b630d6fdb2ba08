package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/text"
)

func newHookCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "hook",
		Short:   "Have git refuse out-of-scope work on protected branches",
		Example: "  orch hook install\n  orch hook status",
	}, newHookInstallCommand(), newHookUninstallCommand(), newHookStatusCommand(), newHookRunCommand())
}

func newHookInstallCommand() *cobra.Command {
	var server bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install the hooks, beside those that are there",
		Long: `Install hooks that keep out-of-scope work from being merged, picked or pushed
into a protected branch. Existing hooks keep running. Where a tracked or global
file would have to change, orch leaves it alone and prints the lines to add.`,
		Example: "  orch hook install\n  cd /srv/git/app.git && orch hook install --server",
		Args:    cobra.NoArgs,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, _ []string) error {
			status, err := guard.Install(cmd.Context(), repo, server)
			if err != nil {
				return err
			}
			return showHookStatus(cmd, status)
		}),
	}
	cmd.Flags().BoolVar(&server, "server", false, "install pre-receive in this bare repository")
	return cmd
}

func newHookStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show which branches are guarded, and which ways in are open",
		Example: "  orch hook status",
		Args:    cobra.NoArgs,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, _ []string) error {
			status, err := guard.ReadStatus(cmd.Context(), repo)
			if err != nil {
				return err
			}
			return showHookStatus(cmd, status)
		}),
	}
}

func showHookStatus(cmd *cobra.Command, status guard.Status) error {
	err := status.Write(cmd.OutOrStdout())
	for _, warning := range status.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", text.Block(warning))
	}
	return err
}

func newHookUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the hooks, and put back those that were there",
		Example: "  orch hook uninstall",
		Args:    cobra.NoArgs,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, _ []string) error {
			done, err := guard.Uninstall(cmd.Context(), repo)
			out := cmd.OutOrStdout()
			for _, path := range done.Removed {
				fmt.Fprintln(out, "Removed", text.Path(path))
			}
			for _, path := range done.Restored {
				fmt.Fprintln(out, "Restored", text.Path(path))
			}
			if err == nil && len(done.Removed)+len(done.Restored) == 0 {
				fmt.Fprintln(out, "orch has installed no hooks here.")
			}
			for _, note := range done.Left {
				fmt.Fprintln(out, note)
			}
			return err
		}),
	}
	cmd.Flags().Bool("server", false, "accepted for symmetry with install: every hook of orch's is removed either way")
	return cmd
}

func newHookRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run HOOK [ARG...]",
		Short: "Do a hook's work; for hook managers and hooks of your own",
		Long: `Do the work of a git hook, given git's arguments and standard input. Exits 1 to
refuse. HOOK is reference-transaction, pre-push or pre-receive; or, for a manager
that lacks the first, prepare-commit-msg, pre-merge-commit, pre-commit or commit-msg.
Those refuse merge commits, squashes and cherry-picks, but never see a fast-forward.`,
		Example:   `  orch hook run pre-push "$@"`,
		Args:      cobra.MinimumNArgs(1),
		ValidArgs: guard.Hooks(),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := guard.RunHook(cmd.Context(), guard.Call{Hook: args[0], Args: args[1:], Stdin: cmd.InOrStdin(), Stderr: cmd.ErrOrStderr()})
			if errors.Is(err, guard.ErrRefused) {
				return exitRefused
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
