package cli

import (
	"github.com/spf13/cobra"

	"github.com/orch/orch/phases"
)

// addPullRequestFlags adds the flags that say how work is proposed. Each implies --pr.
func addPullRequestFlags(cmd *cobra.Command, as *phases.PullRequest) {
	flags := cmd.Flags()
	flags.StringVar(&as.Title, "title", "", "the pull request's `title` (default: the only commit's subject, or the goal)")
	flags.StringVar(&as.Branch, "branch", "", "the `name` of the pull request's branch")
	flags.BoolVar(&as.Draft, "draft", false, "open the pull request as a draft")
	flags.BoolVar(&as.Stack, "stack", false, "open a pull request for each worker, on top of those that it depends on")
}
