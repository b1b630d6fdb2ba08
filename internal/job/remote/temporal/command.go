package temporal

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/job/remote"
	"github.com/orch/orch/internal/version"
)

// NewCommand returns the command line of orch-temporal.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "orch-temporal",
		Short:         "Run orch's attempts on other machines, through Temporal",
		Example:       "  orch-temporal worker --address temporal.example.com:7233 --task-queue builds --slots 4",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newWorkerCommand(), &cobra.Command{
		Use:    "relay",
		Short:  "Carry a run's jobs to Temporal; orch starts this itself",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return Relay(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
	return root
}

func newWorkerCommand() *cobra.Command {
	var server Server
	var opts remote.MachineOptions
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Serve a task queue from the clone in the current directory",
		Long: `Take jobs from a task queue, and run each in a worktree of the clone in the current directory.
Ctrl-C or SIGTERM interrupts the jobs, hands in their files and exits.

TLS and API keys come from Temporal's usual settings, such as TEMPORAL_API_KEY and TEMPORAL_TLS_CLIENT_CERT_PATH.`,
		Example: `  orch-temporal worker --task-queue builds --slots 4
  orch-temporal worker --address temporal.example.com:7233 --git origin`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.Slots < 1 {
				return errors.New("--slots must be 1 or more")
			}
			if opts.Name == "" {
				host, _ := os.Hostname()
				opts.Name = fmt.Sprintf("%s:%d", host, os.Getpid())
			}
			opts.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			sdkLog := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			return serve(cmd.Context(), server, opts, sdkLog)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&server.Address, "address", "", "Temporal's host and port (default: $TEMPORAL_ADDRESS, or localhost:7233)")
	flags.StringVar(&server.Namespace, "namespace", "", `the Temporal namespace (default: $TEMPORAL_NAMESPACE, or "default")`)
	flags.StringVar(&server.TaskQueue, "task-queue", defaultTaskQueue, "the queue to serve; all its machines must be clones of one repository")
	flags.IntVar(&opts.Slots, "slots", 1, "how many jobs run at once")
	flags.StringVar(&opts.Git, "git", "", "the only git remote to take jobs from (default: the one that remote.git names, or origin)")
	flags.StringVar(&opts.Name, "name", "", "this machine's name in logs (default: HOST:PID)")
	return cmd
}

// prepareEnvironment shapes what jobs inherit: not the credentials for Temporal,
// but the orch beside this program, for `orch signal`.
func prepareEnvironment() error {
	err := errors.Join(os.Unsetenv("TEMPORAL_API_KEY"), os.Unsetenv("TEMPORAL_TLS_CLIENT_KEY_DATA"))
	if _, missing := exec.LookPath("orch"); missing == nil {
		return err
	}
	self, selfErr := os.Executable()
	return errors.Join(err, selfErr, os.Setenv("PATH", os.Getenv("PATH")+string(filepath.ListSeparator)+filepath.Dir(self)))
}
