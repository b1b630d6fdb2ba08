package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

// runOutput is how a command that drives a run shows it.
type runOutput struct {
	json, events, plain bool
}

// driveFunc takes a run as far as it goes.
type driveFunc func(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error)

func (o *runOutput) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print the final status as one JSON object")
	cmd.Flags().BoolVar(&o.events, "events", false, "print each event as a line of JSON")
	cmd.Flags().BoolVar(&o.plain, "plain", false, "print a line for each event, even in a terminal")
	cmd.MarkFlagsMutuallyExclusive("json", "events")
}

// show drives a run, shows its progress and its end, and returns its exit status.
func (o *runOutput) show(cmd *cobra.Command, drive driveFunc) error {
	if !o.json && !o.events && !o.plain && !isVerbose(cmd) && interactive(cmd) {
		drive = underView(cmd, drive)
	}
	result, err := drive(cmd.Context(), o.printEvent(cmd))
	if err != nil {
		return err
	}
	if err := o.showEnd(cmd, result); err != nil {
		return err
	}
	return exitOf(result)
}

// showAsIs ends a command that has nothing to drive, with a line for the person.
func (o *runOutput) showAsIs(cmd *cobra.Command, run *store.Run, line string) error {
	if !o.json && !o.events {
		return say(cmd, "%s", line)
	}
	fmt.Fprintln(cmd.ErrOrStderr(), line)
	if o.events {
		return nil
	}
	return text.WriteJSON(cmd.OutOrStdout(), report.NewStatus(run))
}

func (o *runOutput) printEvent(cmd *cobra.Command) func(phases.Event) {
	return func(event phases.Event) {
		if o.events {
			fmt.Fprintf(cmd.OutOrStdout(), "%s\n", event.JSON)
		} else if event.Text != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), event.Text)
		}
	}
}

func (o *runOutput) showEnd(cmd *cobra.Command, result phases.Result) error {
	cmd.SetContext(context.WithoutCancel(cmd.Context())) // an interrupted run has a summary too
	repo, run, err := lookAt(cmd, result.RunID)
	if err != nil {
		return err
	}
	if err := run.Observe(cmd.Context(), repo); err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if o.json || o.events {
		out = cmd.ErrOrStderr()
	}
	if result.UpToDate && !run.Done() {
		fmt.Fprintf(out, "Nothing to land: what passed has landed. `%s` takes up the rest, and your fixes.\n", report.RunCommand(run))
	} else if result.UpToDate {
		fmt.Fprintf(out, "Nothing to do: this run has already landed. `%s --fresh` starts over.\n", report.RunCommand(run))
	}
	if o.json {
		return text.WriteJSON(cmd.OutOrStdout(), report.NewStatus(run))
	}
	fmt.Fprintln(cmd.ErrOrStderr())
	return summarize(cmd, out, repo, run)
}

func exitOf(result phases.Result) error {
	switch schedule.Status(result.Status) {
	case schedule.StatusInterrupted, schedule.StatusRunning:
		return context.Canceled // exitCode knows the signal
	case schedule.StatusWaiting:
		return exitWaiting
	case schedule.StatusBlocked, schedule.StatusAborted, schedule.StatusUndone:
		return exitRefused
	case schedule.StatusLanded, schedule.StatusProposed, schedule.StatusPaused:
	}
	if result.Degraded {
		return exitDegraded
	}
	return nil
}
