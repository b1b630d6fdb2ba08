package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"
)

// page shows what draw writes in the person's pager.
func page(cmd *cobra.Command, draw func(io.Writer) error) error {
	command := cmp.Or(os.Getenv("GIT_PAGER"), os.Getenv("PAGER"))
	if _, err := exec.LookPath("less"); command == "" && err == nil {
		command = "less -R"
	}
	if command == "" || command == "cat" {
		return draw(cmd.OutOrStdout())
	}
	// Ctrl-C is the pager's to handle; killing it would leave the terminal raw.
	pager := exec.CommandContext(context.WithoutCancel(cmd.Context()), "sh", "-c", command)
	pager.Stdout, pager.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
	pager.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...)
	in, err := pager.StdinPipe()
	if err != nil {
		return err
	}
	if err := pager.Start(); err != nil {
		return fmt.Errorf("start the pager: %w", err)
	}
	err = draw(in)
	_ = in.Close()
	const cannotRun = 126
	_ = pager.Wait()
	if code := pager.ProcessState.ExitCode(); code >= cannotRun && code < 128 {
		return fmt.Errorf("the pager %q did not start: change GIT_PAGER or PAGER, or pass --no-pager", command)
	}
	if errors.Is(err, syscall.EPIPE) { // the person quit before the end
		return nil
	}
	return err
}

// darkBackground asks the terminal, and takes silence for dark.
func darkBackground(cmd *cobra.Command) bool {
	in, inIsFile := cmd.InOrStdin().(*os.File)
	out, outIsFile := cmd.OutOrStdout().(*os.File)
	return !inIsFile || !outIsFile || !interactive(cmd) || lipgloss.HasDarkBackground(in, out)
}
