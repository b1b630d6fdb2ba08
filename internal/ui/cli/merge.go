package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/planner/branches"
)

func newMergeCommand() *cobra.Command {
	var request branches.Request
	var opts phaseRunOptions
	cmd := &cobra.Command{
		Use:   "merge [BRANCH...]",
		Short: "Check, merge, validate and land existing branches, with no plan file",
		Long: `Take branches, in this order, through the gates of a run: scope, merge, validate, land.
The branches themselves are never changed. Repeating the command continues the run.
With no branch, it is the one that is checked out, and the target defaults to the default branch.

A branch's scope is --allow and --forbid, or else its entry under guard.branches in
.orch/config.yaml as the target holds it. All other settings come from the configuration.
If that has no validate, the check is the test command that the target's files suggest.

Exits 0 when all have landed, 3 when some have, 1 when none has, and 4 when it waits for you.`,
		Example: `  orch merge
  orch merge claude/login claude/search --validate "go test ./..."
  orch merge origin/fix-docs --allow docs/ --allow README.md
  orch merge feature --target main --pr`,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			if slices.ContainsFunc(request.Validate, func(command string) bool { return strings.TrimSpace(command) == "" }) {
				return usageError(cmd, errors.New("--validate needs a command"))
			}
			request.Branches = args
			run, err := branches.Options(cmd.Context(), repo, request)
			if errors.Is(err, guard.ErrRefused) {
				return withStatus(exitRefused, err)
			} else if err != nil {
				return err
			}
			run.NoLand, run.Fresh = opts.NoLand, opts.Fresh
			if run.NoLand {
				run.Command += " --no-land"
			}
			opts.Options = run
			return opts.run(cmd)
		}),
	}
	opts.output.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&request.Allow, "allow", nil, "a `pattern` of paths that the branches may write; repeatable")
	flags.StringArrayVar(&request.Forbid, "forbid", nil, "a `pattern` of paths that they may not write; repeatable")
	flags.StringArrayVar(&request.Validate, "validate", nil, "a `command` that the merged result must pass, in place of the configured ones; repeatable")
	flags.StringVar(&request.Target, "target", "", "the `branch` to land on (default: the configured target, or the current branch)")
	flags.BoolVar(&request.PullRequest, "pr", false, "open a pull request instead of moving the target")
	flags.BoolVar(&opts.NoLand, "no-land", false, "stop before landing; orch land finishes")
	flags.BoolVar(&opts.Fresh, "fresh", false, "start a new run instead of continuing the last")
	flags.BoolVar(&opts.dryRun, "dry-run", false, "show the order of merging and every command, and create nothing")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "json", "events")
	return cmd
}
