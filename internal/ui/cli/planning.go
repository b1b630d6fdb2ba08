package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/planner"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

func addYesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "approve every stop of the planning; never a worker's own approval")
}

func addRequestFlags(cmd *cobra.Command, r *planner.Request) {
	flags := cmd.Flags()
	flags.StringVar(&r.Scale, "scale", "", "small, medium or large (default: what the analysis finds)")
	flags.StringVar(&r.StartAt, "start-at", "", "start at this step, and take the documents of those before it as approved")
	flags.StringVar(&r.Name, "name", "", "what to call the documents (default: made from the goal)")
}

// addPlanningFlags gives cmd the flags of a run that apply to planning.
func addPlanningFlags(cmd *cobra.Command, opts *phases.Options) {
	flags := cmd.Flags()
	flags.BoolVar(&opts.Fresh, "fresh", false, "plan afresh instead of going on")
	flags.StringVar(&opts.Executor, "executor", "", "the agent that plans")
	flags.StringVar(&opts.Executor, "agent", "", "the same as --executor")
}

// newPlanner returns a planner that shows its stops on out, and asks if it can.
func newPlanner(cmd *cobra.Command, repo *git.Repo, opts phases.Options, yes bool, out io.Writer) *planner.Planner {
	opts.Command = commandLine(cmd)
	opts.OnEvent = new(runOutput).printEvent(cmd)
	p := &planner.Planner{Repo: repo, Run: opts, Yes: yes, Out: out}
	if interactive(cmd) {
		p.In = bufio.NewReader(cmd.InOrStdin())
	}
	return p
}

// commandLine is what the person types to go on with what cmd has begun.
func commandLine(cmd *cobra.Command) string {
	words := append([]string{cmd.CommandPath()}, text.Each(cmd.Flags().Args(), text.Word)...)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch value := flag.Value.String(); {
		case flag.Name == "fresh", flag.Value.Type() == "bool" && value == "false":
		case flag.Value.Type() == "bool":
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name, text.Word(value))
		}
	})
	return strings.Join(words, " ")
}

// showUnfinished ends a command whose planning has stopped short.
func showUnfinished(cmd *cobra.Command, output *runOutput, outcome planner.Outcome) error {
	if outcome.Stop != "" && !output.json && !output.events {
		steps := text.Columns([][]string{
			{"orch approve " + outcome.Stop, "# accept it"},
			{"orch answer " + outcome.Stop + " TEXT", "# or answer its questions, or say what to change"},
			{commandLine(cmd), "# then go on"},
		})
		fmt.Fprintf(cmd.OutOrStdout(), "\nPlanning waits for you.\n  %s\n", strings.Join(steps, "\n  "))
		return exitWaiting
	}
	if err := output.showEnd(cmd, outcome.Result); err != nil {
		return err
	}
	return exitOf(outcome.Result)
}

func sayDocuments(out io.Writer, outcome planner.Outcome) {
	switch {
	case len(outcome.Documents) == 0:
	case outcome.Status == string(schedule.StatusProposed):
		fmt.Fprintf(out, "The documents are proposed (see `orch status %s`), and must be merged and pulled before the plan runs.\n", outcome.RunID)
	default:
		fmt.Fprintf(out, "Committed %s.\n", text.Line(text.List(outcome.Documents, 10)))
	}
}

// readInput reads a file, or stdin for "-", up to just past what a plan may hold.
func readInput(cmd *cobra.Command, name string) ([]byte, error) {
	if name == "-" {
		return plan.ReadLimited(cmd.InOrStdin())
	}
	return plan.ReadFile(name)
}

// planOutput is where a command that makes a plan puts it.
type planOutput struct {
	file  string
	force bool
	path  string // set by prepare
}

func (o *planOutput) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.file, "output", "o", "", "where to write the plan; - for stdout (default orch.yaml at the repository's root)")
	cmd.Flags().BoolVar(&o.force, "force", false, "replace the file if it exists")
}

// prepare opens the checkout, and refuses before any work if the plan could not be written.
func (o *planOutput) prepare(cmd *cobra.Command) (*git.Repo, error) {
	repo, err := openCheckout(cmd)
	if err != nil {
		return nil, err
	}
	o.path = cmp.Or(o.file, filepath.Join(repo.Top, plan.DefaultFile))
	return repo, o.checkFree()
}

func openCheckout(cmd *cobra.Command) (*git.Repo, error) {
	repo, err := git.Open(cmd.Context(), ".")
	if err == nil && repo.Top == "" {
		return nil, errors.New("this repository has no work tree here: change into one of its checkouts")
	}
	return repo, err
}

func (o *planOutput) checkFree() error {
	if _, err := os.Lstat(o.path); err == nil && !o.force && o.file != "-" {
		return fmt.Errorf("%s exists: pass --force to replace it, or -o FILE to write another", o.name())
	}
	return nil
}

func (o *planOutput) write(cmd *cobra.Command, source []byte) error {
	if o.file == "-" {
		_, err := cmd.OutOrStdout().Write(source)
		return err
	}
	// Planning takes long enough for the file to have appeared meanwhile.
	if err := o.checkFree(); err != nil {
		return err
	}
	if err := plan.WriteFile(o.path, source); err != nil {
		return err
	}
	o.say(cmd, "Wrote "+o.name()+".")
	return nil
}

// deliver shows a finished plan with its commands, and writes it.
func (o *planOutput) deliver(cmd *cobra.Command, p *planner.Planner, outcome planner.Outcome) error {
	if err := p.Describe(cmd.Context(), p.Out, outcome.Plan); err != nil {
		return err
	}
	fmt.Fprintln(p.Out)
	sayDocuments(p.Out, outcome)
	if err := o.write(cmd, outcome.Plan); err != nil {
		return err
	}
	o.say(cmd, "Read it, then run it with `orch phase run"+text.Flag("-f", o.file)+"`.")
	return nil
}

// console is where text for the person goes.
func (o *planOutput) console(cmd *cobra.Command) io.Writer {
	if o.file == "-" {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// say prints a line for the person, unless stdout is the plan.
func (o *planOutput) say(cmd *cobra.Command, line string) {
	if o.file != "-" {
		fmt.Fprintln(cmd.OutOrStdout(), line)
	}
}

func (o *planOutput) name() string { return cmp.Or(o.file, plan.DefaultFile) }
