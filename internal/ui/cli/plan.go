package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/planner"
	"github.com/orch/orch/phases"
)

func newPlanCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "plan",
		Short:   "Write, check and show plans",
		Example: "  orch plan new \"Rate-limit the API\"\n  orch plan check\n  orch plan show --json",
	}, newPlanNewCommand(), newPlanReviseCommand(), newPlanImportCommand(), newPlanCheckCommand(), newPlanShowCommand())
}

// addFileFlag gives cmd the flag that names its plan.
func addFileFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVarP(file, "file", "f", "", "the plan, in YAML or JSON; - for stdin (default orch.yaml at the repository's root)")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml", "json") // fails only for an unknown flag
}

// inspectPlan loads a plan for a command that only looks at it. One that is
// named can be looked at outside a repository too.
func inspectPlan(cmd *cobra.Command, file string) (*plan.Loaded, error) {
	var opts plan.LoadOptions
	repo, err := git.Open(cmd.Context(), ".")
	if err == nil {
		opts = plan.In(cmd.Context(), repo)
	} else if file == "" {
		return nil, err
	}
	opts.File, opts.Stdin = file, cmd.InOrStdin()
	return plan.Load(opts)
}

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

func newPlanReviseCommand() *cobra.Command {
	var run phases.Options
	var yes bool
	output := planOutput{force: true}
	cmd := &cobra.Command{
		Use:   "revise CHANGE",
		Short: "Have an agent change a plan, and keep the work that the change does not touch",
		Long: `Have an agent update the tasks and documents that a change affects. The next run does only those
tasks again. Work that builders left undone, as outside their tasks, is offered as new tasks, or to drop.`,
		Example: `  orch plan revise "Limit by account, not by key"
  orch plan revise "Add what the builders left undone" -f plans/limits.yaml`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, err := output.prepare(cmd)
			if err != nil {
				return err
			}
			loaded, err := inspectPlan(cmd, output.file)
			if err != nil {
				return err
			}
			run.Target = loaded.Plan.Target
			p := newPlanner(cmd, repo, run, yes, cmd.OutOrStdout())
			outcome, err := p.Revise(cmd.Context(), loaded, strings.Join(args, " "))
			if err != nil {
				return err
			} else if outcome.Plan == nil {
				return showUnfinished(cmd, &runOutput{}, outcome)
			}
			fmt.Fprintln(p.Out)
			return output.deliver(cmd, p, outcome)
		},
	}
	addFileFlag(cmd, &output.file)
	addYesFlag(cmd, &yes)
	addPlanningFlags(cmd, &run)
	return cmd
}

func newPlanImportCommand() *cobra.Command {
	var output planOutput
	var fallback []string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn a Markdown task list into a plan, with no agent",
		Long: `Turn a Markdown task list into a plan. It reads those of spec-kit, Kiro, OpenSpec, superpowers and
smart-ralph. A task is a checkbox, or a heading such as "Task 1: Title", with labelled lines or without:

  - [ ] 1.1 [P] Add the token bucket (depends on 1.0)
    - Do: Refill it once a second.
    - Files: pkg/limit/
    - Done when: The 11th request in a second is refused.
    - Verify: go test ./pkg/limit/
    - Commit: feat(limit): add the token bucket

Order    Tasks run in order. Neighbours marked [P] under one heading run side by side, unless they share a
         path or one depends on the other. Ticked tasks are left out.
Scope    Files, or else the paths in the task's sentences. A task that names none may write --scope; without
         that it may write anything, and waits for ` + "`orch approve`" + `.
Checks   Commands under Verify, and steps with "Run:" and "Expected: PASS". A sentence becomes an acceptance
         criterion, as does a command that may be meant to fail, publishes or never ends.
         A task that only checks ([VERIFY], "Run the tests", a checkpoint) is added to the task before it.
         At the end of the list its commands become validate, and the rest a validator.
Design   Text that belongs to no task becomes the plan's design, which every worker is given.`,
		Example: "  orch plan import tasks.md\n  orch plan import specs/limits/tasks.md --scope src/ --scope tests/ -o plans/limits.yaml",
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
			source, err := p.Import(cmd.Context(), args[0], data, fallback)
			if err != nil {
				return err
			}
			return output.deliver(cmd, p, planner.Outcome{Plan: source})
		},
	}
	cmd.Flags().StringArrayVar(&fallback, "scope", nil, "a pattern that the tasks which name no file may write; repeat it for more")
	output.addFlags(cmd)
	return cmd
}

func newPlanCheckCommand() *cobra.Command {
	var file string
	var commands bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "List a plan's errors, its overlapping scopes and the order of its workers",
		Long:  "Check a plan and the configuration under it. Nothing is run or created. Exits 2 if the plan has errors.",
		Example: `  orch plan check
  orch plan check -f plans/upgrade.yaml --commands`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			loaded, err := inspectPlan(cmd, file)
			if err != nil {
				return err
			}
			return plan.Describe(cmd.OutOrStdout(), loaded, commands)
		},
	}
	addFileFlag(cmd, &file)
	cmd.Flags().BoolVar(&commands, "commands", false, "also list every command that the plan can run")
	return cmd
}

func newPlanShowCommand() *cobra.Command {
	var file string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Print a plan with its configuration and every default filled in",
		Long:  "Print the plan as a run would see it. The output is itself a valid plan.",
		Example: `  orch plan show
  orch plan show --json | jq '.workers[].forbidden_artifacts'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			loaded, err := inspectPlan(cmd, file)
			if err != nil {
				return err
			}
			if asJSON {
				return loaded.Plan.WriteJSON(cmd.OutOrStdout())
			}
			return loaded.Plan.WriteYAML(cmd.OutOrStdout())
		},
	}
	addFileFlag(cmd, &file)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, not YAML")
	return cmd
}
