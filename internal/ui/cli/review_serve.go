package cli

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/ui/serve"
)

// serveReview serves the page of a run, opened at the worker called name, until it is interrupted.
func serveReview(cmd *cobra.Command, repo *git.Repo, name string, opts reviewOptions) error {
	run, err := runUnderReview(cmd, repo, opts.run, name)
	if err != nil {
		return err
	}
	start := ""
	if hasWorker(run, name) {
		start = "/" + name
	}
	return serve.Serve(cmd.Context(), serve.Options{
		Repo: repo, Run: run, Port: opts.port, OnEvent: new(runOutput).printEvent(cmd),
		Listening: func(address url.URL) {
			address.Fragment = start
			fmt.Fprintf(cmd.ErrOrStderr(), "Serving run %s until Ctrl-C. Whoever has this address can give verdicts:\n", run.ID)
			fmt.Fprintln(cmd.OutOrStdout(), address.String())
		},
	})
}

// runUnderReview returns the run that has the worker called name or, for none and
// for "integration", the run that `orch review` shows.
func runUnderReview(cmd *cobra.Command, repo *git.Repo, id, name string) (*store.Run, error) {
	if name == "" || name == "integration" {
		return control.Meant(cmd.Context(), repo, id)
	}
	run, err := runWith(cmd, repo, id, name)
	if err != nil {
		return nil, fmt.Errorf("comments and verdicts are for the workers of a run: %w", err)
	}
	return run, nil
}
