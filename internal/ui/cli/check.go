package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/guard"
)

type checkOptions struct {
	request                        guard.Request
	staged, worktree, json, strict bool
	format                         string
}

func newCheckCommand() *cobra.Command {
	var opts checkOptions
	cmd := &cobra.Command{
		Use:   "check [BRANCH]",
		Short: "Check that a branch writes only where it may",
		Long: `Check a branch (default HEAD), and each of its commits, against its scope.

The scope is the first that applies: --allow and --forbid, or --worker; the
worker whose branch it is; the branch's entry under guard.branches in
.orch/config.yaml. Rules are read from the base, never from the branch. A commit
that a guarded branch made keeps that scope under any other name.

The answer is that of "orch merge", less its conflicts and checks: what is
forbidden to every branch is forbidden to one with no scope too. With --staged,
--as or --format github, which hooks and CI use, such a branch passes.

The default branch is what origin/HEAD names, or else a bare repository's HEAD,
init.defaultBranch, main or master.

Exits 0 if the branch is in scope, 1 if it is not, and 2 if orch cannot tell.`,
		Example: `  orch check claude/fix-login --allow src/ --allow tests/ --forbid src/auth/
  orch check --worktree
  orch check --base origin/main --as "$GITHUB_HEAD_REF" --format github`,
		Args: cobra.MaximumNArgs(1),
		RunE: inRepo(opts.check),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.request.Base, "base", "", "what the branch would be merged into (default: its run's target, or the default branch)")
	flags.StringArrayVar(&opts.request.Allow, "allow", nil, "a `pattern` of paths that may be written; repeatable")
	flags.StringArrayVar(&opts.request.Forbid, "forbid", nil, "a `pattern` of paths that may not be written; repeatable")
	flags.StringVar(&opts.request.Worker, "worker", "", "use the scope of the worker with this `id`")
	flags.StringVar(&opts.request.As, "as", "", "look the scope up under this branch `name`, as on a detached checkout")
	flags.BoolVar(&opts.staged, "staged", false, "check the branch as it would be with what is staged")
	flags.BoolVar(&opts.worktree, "worktree", false, "check the branch as it would be with all uncommitted work")
	flags.BoolVar(&opts.strict, "strict", false, "fail a branch that has no scope")
	flags.BoolVar(&opts.json, "json", false, "the same as --format json")
	flags.StringVar(&opts.format, "format", "text", "text, json, or github for workflow annotations")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}

func (opts *checkOptions) check(cmd *cobra.Command, repo *git.Repo, args []string) error {
	opts.request.Branch = cmp.Or(args...)
	if !slices.Contains([]string{"text", "json", "github"}, opts.format) {
		return usageError(cmd, errors.New("--format must be text, json or github"))
	}
	opts.request.GuardedOnly = opts.staged || opts.request.As != "" || opts.format == "github"
	extent := guard.Committed
	if opts.worktree {
		extent = guard.Worktree
	} else if opts.staged {
		extent = guard.Staged
	}
	result, err := guard.Check(cmd.Context(), repo, opts.request, extent)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
	switch out := cmd.OutOrStdout(); {
	case opts.json || opts.format == "json":
		err = result.WriteJSON(out, opts.strict)
	case opts.format == "github":
		err = result.WriteGitHub(out, opts.strict)
	default:
		err = result.WriteText(out)
	}
	if err == nil && !result.OK(opts.strict) {
		return exitRefused
	}
	return err
}
