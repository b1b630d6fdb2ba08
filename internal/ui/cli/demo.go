package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/demo"
	"github.com/orch/orch/phases"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Make a small repository and run a real plan in it",
		Long: `Make a small repository and watch orch work in it. The workers are shell scripts, so you need
no agent. Most of them land; the gates stop a stray write, a conflict, and a change that fails
only beside the others. DIR must be new or empty; the default is a temporary directory.`,
		Example: "  orch demo\n  orch demo ~/orch-demo",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return runDemo(cmd, cmp.Or(args...)) },
	}
}

func runDemo(cmd *cobra.Command, dir string) error {
	dir, err := demo.Create(cmd.Context(), dir)
	if err != nil {
		return err
	}
	// The person's own orch config could ask for agents, or for other machines.
	if err := errors.Join(os.Chdir(dir), os.Setenv("XDG_CONFIG_HOME", dir)); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Made a small shop in %s. Running its orch.yaml.\n\n", dir)
	var output runOutput
	err = output.show(cmd, func(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
		return phases.Run(ctx, phases.Options{OnEvent: onEvent})
	})
	if !errors.Is(err, exitDegraded) && err != nil {
		return err
	}
	if err := demo.Finish(cmd.Context(), dir); err != nil {
		return withStatus(exitRefused, err)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), `
That is what the demo is meant to show: the three faults were kept out, and the rest landed.
Try the commands above in it, or these:
  cd %s
  git log --oneline --graph
  orch review --html review.html
  orch undo
In a repository of your own, give an agent a task: `+"`orch run \"fix the login redirect\"`.\n", text.Word(dir))
	return err
}
