package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/doctor"
)

func newDoctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check git, identity, signing, the plan, hooks, agents and the sandbox",
		Long: `Check what a run needs on this machine, and give the fix for whatever is missing.
✗ would stop a run, and makes this exit 2. ! is advice.`,
		Example: "  orch doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings := doctor.Examine(cmd.Context(), ".")
			err := cmd.Context().Err()
			if err == nil && asJSON {
				err = text.WriteJSON(cmd.OutOrStdout(), findings)
			} else if err == nil {
				printFindings(cmd.OutOrStdout(), findings)
			}
			if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Problem }) {
				return exitUsage
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON list of the findings")
	return cmd
}

func printFindings(w io.Writer, findings []doctor.Finding) {
	screen := text.ScreenOf(w)
	marks := map[doctor.Level]string{
		doctor.OK:      screen.Paint(text.Green, "✓"),
		doctor.Advice:  screen.Paint(text.Yellow, "!"),
		doctor.Problem: screen.Paint(text.Red, "✗"),
	}
	for _, f := range findings {
		fmt.Fprintln(w, screen.Hang(fmt.Sprintf("%s %-11s ", marks[f.Level], f.Check), text.Block(f.Detail)))
	}
}
