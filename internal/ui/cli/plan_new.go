package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/plan/planner"
	"github.com/orch/orch/phases"
)

type planNewOptions struct {
	request planner.Request
	run     phases.Options
	output  planOutput
	from    string
	yes     bool
}

func newPlanNewCommand() *cobra.Command {
	var opts planNewOptions
	cmd := &cobra.Command{
		Use:   "new [GOAL]",
		Short: "Have agents turn a goal into a plan",
		Long: `Have agents analyse a goal, design it if it is large enough to need that, and write a plan.

Planning stops for your approval. In a terminal it asks; elsewhere it exits 4, and the same
command goes on after ` + "`orch approve` or `orch answer`.",
		Example: `  orch plan new "Rate-limit the API by key"
  gh issue view 42 --json body --jq .body | orch plan new --from - --yes
  orch plan new "Rate-limit the API" --name rate-limit --start-at work-planner`,
		RunE: opts.plan,
	}
	cmd.Flags().StringVar(&opts.from, "from", "", "read the goal, or more of it, from this file; - for stdin")
	cmd.Flags().StringVar(&opts.run.Target, "target", "", "the branch to plan for, which gets the documents (default: the current branch)")
	addRequestFlags(cmd, &opts.request)
	addYesFlag(cmd, &opts.yes)
	addPlanningFlags(cmd, &opts.run)
	opts.output.addFlags(cmd)
	return cmd
}

func (o *planNewOptions) plan(cmd *cobra.Command, args []string) error {
	if len(args) == 0 && o.from == "" {
		return usageError(cmd, errors.New("say what to plan: give a GOAL, or --from FILE"))
	}
	o.request.Goal = strings.Join(args, " ")
	if o.from != "" {
		data, err := readInput(cmd, o.from)
		if err != nil {
			return err
		}
		more, err := plan.Text(o.from, data)
		if err != nil {
			return err
		}
		o.request.Goal += "\n\n" + more
	}
	repo, err := o.output.prepare(cmd)
	if err != nil {
		return err
	}
	p := newPlanner(cmd, repo, o.run, o.yes, o.output.console(cmd))
	outcome, err := p.New(cmd.Context(), o.request)
	if err != nil {
		return err
	} else if outcome.Plan == nil {
		cmd.SetOut(p.Out)
		return showUnfinished(cmd, &runOutput{}, outcome)
	}
	fmt.Fprintln(p.Out)
	return o.output.deliver(cmd, p, outcome)
}
