package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/typed"
)

func newSignalCommand() *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use:   "signal TYPE [TEXT]",
		Short: "Send a typed report, from inside a worker",
		Long: `Send a typed report to the run that started this worker. TYPE is one of:

  progress  TEXT says where the work stands
  ready     the task is done; TEXT is its summary
  blocked   TEXT is a question for the person; exit afterwards
  failed    TEXT says why the task could not be done
  handback  TEXT is work that lies outside this task`,
		Example: `  orch signal progress "tests pass, writing docs"
  orch signal blocked "Postgres or SQLite?"
  orch signal handback "the README names the old flag" --path README.md`,
		ValidArgs: []string{"progress", "ready", "blocked", "failed", "handback"},
		Args:      cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := signalReport(args, paths)
			if err != nil {
				return usageError(cmd, err)
			}
			return appendReport(os.Getenv("ORCH_REPORT"), report)
		},
	}
	cmd.Flags().StringArrayVar(&paths, "path", nil, "a `path` that the report is about (repeatable)")
	return cmd
}

func signalReport(args, paths []string) (job.Report, error) {
	if len(args) == 0 || typed.Type(args[0]) == "" {
		return job.Report{}, errors.New("the first argument must be progress, ready, blocked, failed or handback")
	}
	report := job.Report{Type: typed.Type(args[0]), Summary: strings.Join(args[1:], " "), Paths: paths}
	if report.Type == job.ReportBlocked {
		report.Question, report.Summary = report.Summary, ""
	}
	return report, nil
}

func appendReport(path string, report job.Report) error {
	if path == "" {
		return errors.New("ORCH_REPORT is not set: `orch signal` works only inside a worker that orch started")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("send the report: %w", err)
	}
	// The encoder writes once, so reports from several processes do not mix.
	return errors.Join(json.NewEncoder(file).Encode(report), file.Close())
}
