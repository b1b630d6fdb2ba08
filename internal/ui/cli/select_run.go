package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// withRunFlag gives cmd the flag that names its run.
func withRunFlag(id *string, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(id, "run", "", "the run: its id, the start or end of its id, or one of its tasks (see orch runs)")
	return cmd
}

// lookAt opens the run that a command looks at: that of [control.Meant].
func lookAt(cmd *cobra.Command, id string) (*git.Repo, *store.Run, error) {
	repo, err := git.Open(cmd.Context(), ".")
	if err != nil {
		return nil, nil, err
	}
	run, err := control.Meant(cmd.Context(), repo, id)
	return repo, run, err
}

// follow opens the run that a command shows as it goes on: the named one, or else the
// first that fits. The worktree's own come first, and [store.Store.Current] before older
// ones. It names the other current ones on stderr.
func follow(cmd *cobra.Command, repo *git.Repo, id string, fits func(*store.Run) bool) (*store.Run, error) {
	runs := store.Of(repo)
	if id != "" {
		return runs.Open(id)
	}
	latest, err := runs.Open("")
	if err != nil {
		return nil, err
	}
	own, ownErr := control.Own(cmd.Context(), repo, latest)
	current, currentErr := runs.Current()
	all, err := runs.IDs()
	if err := cmp.Or(ownErr, currentErr, err); err != nil {
		return nil, err
	}
	live := slices.DeleteFunc(slices.Clone(own), func(run *store.Run) bool { return !run.Live })
	ownIDs := text.Each(append(live, own...), func(run *store.Run) string { return run.ID })
	run := append(own, latest)[0]
	for _, id := range slices.Concat(ownIDs, current, all) {
		other := latest // reading a journal is most of what the command costs
		if id != latest.ID {
			other, _ = runs.Open(id) // one that cannot be read yet is no reason not to show another
		}
		if other != nil && fits(other) {
			run = other
			break
		}
	}
	if len(current) > 1 && run.Invoked.Task == "" {
		others := slices.DeleteFunc(current, func(id string) bool { return id == run.ID })
		fmt.Fprintf(cmd.ErrOrStderr(), "This is run %s. Also active: %s; choose one with --run.\n", run.ID, text.List(others, 5))
	}
	return run, nil
}

// observe opens a run as [lookAt] does, and brings it in line with its target.
func observe(cmd *cobra.Command, id string) (*store.Run, error) {
	repo, run, err := lookAt(cmd, id)
	if err != nil {
		return nil, err
	}
	return run, run.Observe(cmd.Context(), repo)
}

// runWith opens the run that has a worker: the one named by id, or else the latest.
func runWith(cmd *cobra.Command, repo *git.Repo, id, worker string) (*store.Run, error) {
	return control.With(cmd.Context(), repo, id, worker)
}

// summarize writes how a run stands, in the form that suits the command that started it.
func summarize(cmd *cobra.Command, w io.Writer, repo *git.Repo, run *store.Run) error {
	if run.Invoked.Task != "" {
		return report.TaskSummary(cmd.Context(), w, repo, run)
	}
	return report.Summary(w, run)
}

// taskToShow is what a review that names nothing shows of a run of `orch run`. For any other run it is "".
func taskToShow(run *store.Run) string {
	if run.Invoked.Task == "" {
		return ""
	}
	if accepted, _ := run.Accepted(); len(accepted) > 1 {
		return "integration"
	}
	for _, t := range slices.Backward(run.Tasks) {
		if t.Added() {
			return t.ID
		}
	}
	return run.Invoked.Task
}
