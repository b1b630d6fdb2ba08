package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

type phaseRunOptions struct {
	phases.Options
	output    runOutput
	generated generated
	dryRun    bool
}

func newPhaseRunCommand() *cobra.Command {
	var opts phaseRunOptions
	cmd := &cobra.Command{
		Use:   "run [explore|build|validate|synthesize]",
		Short: "Run the plan, and land what passes",
		Long: `Run the plan up to and including a phase or, with none named, through all four, and land it.
Repeating the command continues the run, and keeps the work that has passed.

Exits 0 when all is done, 1 when a gate said no, 2 for a bad plan or environment,
3 when only a part passed, and 4 when it waits for you.`,
		Example: `  orch phase run
  orch phase run build --jobs 8
  orch phase run -f plans/upgrade.yaml --no-land --json
  orch phase run --goal "Rate-limit the API by key"
  orch phase run --preset code-review --branch feature/limits`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: phaseNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				name, err := plan.Choose(args[0], phaseNames())
				if err != nil {
					return usageError(cmd, err)
				}
				opts.Through = archetypes.Phase(name)
			}
			if cmd.Flags().Changed("jobs") && opts.Jobs < 1 {
				return usageError(cmd, errors.New("--jobs must be 1 or more"))
			}
			return opts.run(cmd)
		},
	}
	addFileFlag(cmd, &opts.File)
	opts.output.addFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&opts.dryRun, "dry-run", false, "show the order of work and every command, and create nothing")
	flags.BoolVar(&opts.NoLand, "no-land", false, "stop before landing; orch land finishes")
	flags.BoolVar(&opts.Fresh, "fresh", false, "start a new run instead of continuing the last")
	flags.IntVarP(&opts.Jobs, "jobs", "j", 0, "how many workers run at once (default: the plan's budgets)")
	flags.StringVar(&opts.Target, "target", "", "the branch to land on (default: the plan's target, or the current branch)")
	flags.StringVar(&opts.Executor, "executor", "", "the agent that does the work, whatever the plan names")
	flags.StringVar(&opts.Executor, "agent", "", "the same as --executor")
	flags.StringVar(&opts.WorkerAdapter, "worker-adapter", "", "auto, generic-prompt, codex-subagent or claude-cowork")
	opts.generated.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "json", "events")
	return cmd
}

func (o *phaseRunOptions) run(cmd *cobra.Command) error {
	o.Stdin = cmd.InOrStdin()
	if err := o.generate(cmd); err != nil {
		return err
	}
	if o.dryRun {
		return phases.DryRun(cmd.Context(), cmd.OutOrStdout(), o.Options)
	}
	var result phases.Result
	err := o.output.show(cmd, func(ctx context.Context, onEvent func(phases.Event)) (_ phases.Result, err error) {
		o.OnEvent = onEvent
		result, err = phases.Run(ctx, o.Options)
		return result, err
	})
	if err == nil && o.generated.preset.Name != "" {
		return o.showFindings(cmd, result.RunID)
	}
	return err
}

func phaseNames() []string {
	return text.Each(archetypes.Phases(), func(phase archetypes.Phase) string { return string(phase) })
}
