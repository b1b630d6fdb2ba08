package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/planner"
	"github.com/orch/orch/internal/text"
)

// generated holds the flags with which `phase run` makes its own plan.
type generated struct {
	request planner.Request
	preset  planner.PresetRequest
	yes     bool
}

func (g *generated) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&g.request.Goal, "goal", "", "plan this goal, ask for approval, and run the plan")
	addRequestFlags(cmd, &g.request)
	addYesFlag(cmd, &g.yes)
	flags.StringVar(&g.preset.Name, "preset", "", "run a preset: B1 (literature search), H3 (peer review) or code-review")
	flags.StringVar(&g.preset.Topic, "topic", "", "what the preset's workers study")
	flags.StringVar(&g.preset.Branch, "branch", "", "the branch that code-review reads (default: the current one)")
	flags.StringVar(&g.preset.Mode, "worker-mode", "", "auto, none, delegated-workers or review-swarm")
	flags.IntVar(&g.preset.MaxWorkers, "max-workers", 0, "keep only the first so many of the preset's workers")
	cmd.MarkFlagsMutuallyExclusive("file", "goal", "preset")
	cmd.MarkFlagsMutuallyExclusive("goal", "dry-run")
}

// check refuses the flags that would otherwise be ignored.
func (g *generated) check(cmd *cobra.Command) error {
	for _, group := range [][]string{{"goal", "scale", "start-at", "name", "yes"}, {"preset", "topic", "branch", "worker-mode", "max-workers"}} {
		for _, name := range group[1:] {
			if cmd.Flags().Changed(name) && !cmd.Flags().Changed(group[0]) {
				return usageError(cmd, fmt.Errorf("--%s needs --%s", name, group[0]))
			}
		}
	}
	if cmd.Flags().Changed("max-workers") && g.preset.MaxWorkers < 1 {
		return usageError(cmd, errors.New("--max-workers must be 1 or more"))
	}
	return nil
}

// generate makes the plan that --goal or --preset asks for the one to run.
func (o *phaseRunOptions) generate(cmd *cobra.Command) error {
	if err := o.generated.check(cmd); err != nil {
		return err
	}
	goal := cmd.Flags().Changed("goal")
	if !goal && !cmd.Flags().Changed("preset") {
		return nil
	}
	repo, err := git.Open(cmd.Context(), ".")
	if err != nil {
		return err
	}
	p := newPlanner(cmd, repo, o.Options, o.generated.yes, o.console(cmd))
	if goal {
		p.Run.OnEvent = o.output.printEvent(cmd)
		return o.planGoal(cmd, p)
	}
	o.Options, err = p.Preset(cmd.Context(), o.generated.preset)
	return err
}

// console is where text for the person goes.
func (o *phaseRunOptions) console(cmd *cobra.Command) io.Writer {
	if o.output.json || o.output.events {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// planGoal keeps the plan in a file, so that it can be edited, revised and run
// again like any other.
func (o *phaseRunOptions) planGoal(cmd *cobra.Command, p *planner.Planner) error {
	request := o.generated.request
	request.Running = true
	o.File = p.PlanPath(request.Goal)
	if _, err := os.Stat(o.File); err == nil && !o.Fresh {
		return awaitDocuments(cmd, p, request.Goal)
	}
	// Otherwise, going on after a stop would run the plan that is being replaced.
	if err := os.Remove(o.File); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	outcome, err := p.New(cmd.Context(), request)
	if err != nil {
		return err
	} else if outcome.Plan == nil {
		return showUnfinished(cmd, &o.output, outcome)
	}
	if err := plan.WriteFile(o.File, outcome.Plan); err != nil {
		return err
	}
	fmt.Fprintln(p.Out)
	sayDocuments(p.Out, outcome)
	fmt.Fprintf(p.Out, "The plan is in %s.\n\n", text.Path(plan.DisplayName(o.File)))
	return awaitDocuments(cmd, p, request.Goal)
}

// awaitDocuments holds a plan back while the design that its builders must
// follow is only proposed.
func awaitDocuments(cmd *cobra.Command, p *planner.Planner, goal string) error {
	missing, err := p.MissingDocuments(cmd.Context(), goal)
	if err != nil {
		return err
	}
	if len(missing) == 0 {
		return nil
	}
	fmt.Fprintf(p.Out, "The plan waits for %s: merge and pull the pull request, then run `%s`.\nTo build without the documents, run `orch phase run -f %s`.\n",
		text.Line(text.List(missing, 10)), commandLine(cmd), text.Word(plan.DisplayName(p.PlanPath(goal))))
	return exitWaiting
}

// showFindings prints the result of a preset that writes nothing.
func (o *phaseRunOptions) showFindings(cmd *cobra.Command, runID string) error {
	_, run, err := lookAt(cmd, runID)
	if err == nil {
		planner.ShowFindings(o.console(cmd), run)
	}
	return err
}
