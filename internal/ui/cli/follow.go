package cli

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/pulls"
	"github.com/orch/orch/internal/text"
)

func newFollowCommand() *cobra.Command {
	var req pulls.Request
	cmd := &cobra.Command{
		Use:   "follow [PR|BRANCH]",
		Short: "Answer a pull request's failing checks and comments until it is merged",
		Long: `Watch a pull request on GitHub, through gh. Each failing check and each open comment goes once to the
worker that owns the file, with that worker's scope. What passes the gates is pushed on top of the branch,
and each comment gets a reply. Repeating the command goes on where it stopped.
With no argument, it is the pull request that a run has opened, or else that of the current branch.

Only comments by people with write access count. Resolved threads, hidden and unsent comments, and the
words of approving or dismissed reviews do not. An edited comment counts again.

A base that has moved is merged in, but not while checks run or the pull request is approved, unless
GitHub needs that to merge. Such a merge counts as a round only if it takes an agent.

What no one worker owns, and all of a branch that no run made, may be fixed within the branch's entry
under guard.branches, or else within the files that it already changes. Rules and checks come from the
run or from the base. A pull request from somebody else's fork is refused.

The notify command is called when a round leaves something to you, and when following stops for you.
Exits 0 when the pull request is merged, 1 when it is closed, and 4 when it waits for you.`,
		Example: `  orch land --pr && orch follow
  orch follow 128 --allow "**/*_test.go" --rounds 10`,
		Args: cobra.MaximumNArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			if req.Rounds < 1 || req.Interval <= 0 {
				return usageError(cmd, errors.New("--rounds and --interval must be more than 0"))
			}
			outcome, err := followPull(cmd, repo, args, req)
			if none, ok := errors.AsType[*pulls.NoPullError](err); ok && none.Cause == nil {
				return fmt.Errorf("%w: name one by its number, or open one with `orch land --pr` or `gh pr create`", err)
			} else if err != nil {
				return err
			}
			return endOfPull(cmd, outcome)
		}),
	}
	addFixFlags(cmd, &req)
	cmd.Flags().IntVar(&req.Rounds, "rounds", pulls.DefaultRounds, "how many rounds the pull request may have in all, before you are called")
	cmd.Flags().DurationVar(&req.Interval, "interval", time.Minute, "how long to wait between looks at the pull request")
	return cmd
}

func newFixCommand() *cobra.Command {
	req := pulls.Request{Once: true, Interval: time.Second}
	var base string
	cmd := &cobra.Command{
		Use:   "fix [PR|BRANCH]",
		Short: "Have an agent fix a branch's failing checks and review comments",
		Long: `Do one round of orch follow: give a pull request's failing checks and open comments to agents, push
what passes the gates, and reply. What an earlier round left to you gets another try.

A branch with no pull request is checked with the validate commands of --base. If they fail, an agent
gets their output, and its commit is added to the local branch once they pass.

A branch that no run made may be fixed within its entry under guard.branches, or else within the files
that it already changes. --allow adds to that.

Exits 0 when all is addressed, 3 when some is, 1 when nothing is, and 4 when it waits for you.`,
		Example: `  orch fix
  orch fix 128
  orch fix login --allow internal/auth/`,
		Args: cobra.MaximumNArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			outcome, err := followPull(cmd, repo, args, req)
			none, noPull := errors.AsType[*pulls.NoPullError](err)
			switch {
			case noPull:
				fmt.Fprintln(cmd.ErrOrStderr(), none)
				return fixBranch(cmd, repo, none.Branch, base, req)
			case err != nil:
				return err
			case outcome.Waits != "" || outcome.State != forge.Open:
				return endOfPull(cmd, outcome)
			case outcome.Left && outcome.Pushed:
				return exitDegraded
			case outcome.Left:
				return exitRefused
			case outcome.Rounds == 0:
				return say(cmd, "Nothing to fix: no check has failed, and no comment of somebody with write access is open.")
			}
			return nil
		}),
	}
	addFixFlags(cmd, &req)
	cmd.Flags().StringVar(&base, "base", "", "with no pull request, the `branch` whose rules and checks apply (default: the default branch)")
	return cmd
}

func addFixFlags(cmd *cobra.Command, req *pulls.Request) {
	flags := cmd.Flags()
	flags.StringArrayVar(&req.Allow, "allow", nil, "a `pattern` of more paths that the agents may write; repeatable")
	flags.StringArrayVar(&req.Forbid, "forbid", nil, "a `pattern` of paths that they may not write; repeatable")
	flags.StringVar(&req.Agent, "agent", "", "the agent that does the work (default: each worker's, or the configured one)")
	flags.BoolVar(&req.Fresh, "fresh", false, "give up the round under way, and try again what was left to you")
	flags.Float64Var(&req.BudgetUSD, "budget", 0, "what all of the pull request's rounds may cost, in `dollars` (default: what budgets.max_cost_usd leaves)")
}

func followPull(cmd *cobra.Command, repo *git.Repo, args []string, req pulls.Request) (pulls.Outcome, error) {
	if req.BudgetUSD < 0 || math.IsNaN(req.BudgetUSD) || math.IsInf(req.BudgetUSD, 0) {
		return pulls.Outcome{}, usageError(cmd, errors.New("--budget must be an amount of dollars"))
	}
	if len(args) > 0 {
		req.Subject = args[0]
	}
	req.Say = func(line string) { fmt.Fprintln(cmd.OutOrStdout(), text.Block(line)) }
	req.OnEvent = new(runOutput).printEvent(cmd)
	return pulls.Follow(cmd.Context(), repo, req)
}

func endOfPull(cmd *cobra.Command, outcome pulls.Outcome) error {
	switch {
	case outcome.Waits != "":
		return withStatus(exitWaiting, errors.New(text.Block(outcome.Waits)))
	case outcome.State == forge.Closed:
		return withStatus(exitRefused, errors.New("the pull request was closed without being merged"))
	}
	return say(cmd, "the pull request has been merged")
}

func fixBranch(cmd *cobra.Command, repo *git.Repo, branch, base string, req pulls.Request) error {
	run, err := pulls.FixBranch(cmd.Context(), repo, branch, base, req)
	if errors.Is(err, pulls.ErrPasses) {
		return say(cmd, "Nothing to fix: %s passes its checks.", branch)
	} else if err != nil {
		return err
	}
	return (&phaseRunOptions{Options: run}).run(cmd)
}
