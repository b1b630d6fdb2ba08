package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/pulls"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

// noteMovedOn tells a person who has read name, in run, that its pull request has more. run may be nil.
func noteMovedOn(cmd *cobra.Command, repo *git.Repo, run *store.Run, name string) error {
	if run == nil || name != "" && name != "integration" && !hasWorker(run, name) {
		return nil
	}
	head, err := pulls.LaterHead(cmd.Context(), repo, run)
	if head != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "This is the run's own work, and its pull request has moved on since: `orch review %s --base %s` shows all of that.\n",
			text.ShortID(head), text.ShortID(run.Base.Commit))
	}
	return err
}

// addPullRequestFlags adds the flags that say how work is proposed. Each implies --pr.
func addPullRequestFlags(cmd *cobra.Command, as *phases.PullRequest) {
	flags := cmd.Flags()
	flags.StringVar(&as.Title, "title", "", "the pull request's `title` (default: the only commit's subject, or the goal)")
	flags.StringVar(&as.Branch, "branch", "", "the `name` of the pull request's branch")
	flags.BoolVar(&as.Draft, "draft", false, "open the pull request as a draft")
	flags.BoolVar(&as.Stack, "stack", false, "open a pull request for each worker, on top of those that it depends on")
}
