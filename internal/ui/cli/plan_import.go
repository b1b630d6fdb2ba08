package cli

import (
	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/plan/planner"
)

func newPlanImportCommand() *cobra.Command {
	var output planOutput
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn a Markdown task list into a plan, with no agent",
		Long: `Turn a Markdown task list into a plan. Each task is a checkbox, with labelled lines under it:

  - [ ] 1.1 [P] Add the token bucket
    - Do: Refill it once a second.
    - Files: pkg/limit/
    - Done when: The 11th request in a second is refused.
    - Verify: go test ./pkg/limit/
    - Commit: feat(limit): add the token bucket

Tasks run in order, except that neighbours marked [P] run side by side.`,
		Example: "  orch plan import tasks.md\n  orch plan import specs/limits/tasks.md -o plans/limits.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, err := output.prepare(cmd)
			if err != nil {
				return err
			}
			data, err := readInput(cmd, args[0])
			if err != nil {
				return err
			}
			p := &planner.Planner{Repo: repo, Out: output.console(cmd)}
			source, err := p.Import(cmd.Context(), args[0], data)
			if err != nil {
				return err
			}
			return output.deliver(cmd, p, planner.Outcome{Plan: source})
		},
	}
	output.addFlags(cmd)
	return cmd
}
