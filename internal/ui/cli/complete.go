package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// candidates lists what an argument can be. What cannot be read offers nothing.
type candidates func(cmd *cobra.Command, repo *git.Repo) []cobra.Completion

// addCompletions has the shell complete the arguments of cmd and its
// subcommands by what their usage lines call them, and flags by their names.
func addCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
	for name, list := range map[string]candidates{"run": runIDs, "worker": workerIDs, "continue": workerIDs, "target": branchNames, "base": branchNames} {
		if cmd.Flags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, offer(list)) // fails only if the flag has its own
		}
	}
	if cmd.ValidArgs != nil || cmd.ValidArgsFunction != nil {
		return
	}
	var lists []candidates
	for _, word := range strings.Fields(cmd.Use)[1:] {
		if list := map[string]candidates{"ID": workerIDs, "RUN": runIDs, "BRANCH": branchNames}[strings.Trim(word, "[].")]; list != nil {
			lists = append(lists, list)
		}
	}
	if len(lists) == 0 {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 && !strings.Contains(cmd.Use, "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offer(lists...)(cmd, args, typed)
	}
}

func offer(lists ...candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		if repo, err := git.Open(cmd.Context(), "."); err == nil {
			for _, list := range lists {
				found = append(found, list(cmd, repo)...)
			}
		}
		found = slices.DeleteFunc(found, func(c cobra.Completion) bool { return !strings.HasPrefix(c, typed) })
		return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func runIDs(_ *cobra.Command, repo *git.Repo) []cobra.Completion {
	all, _ := store.Of(repo).All()
	return text.Each(all, func(run *store.Run) string { return described(run.ID, string(run.Standing()), run.Plan.Goal) })
}

// workerIDs are those of the run that --run names, or of the latest and of all open
// tasks or, before any run, of the plan.
func workerIDs(cmd *cobra.Command, repo *git.Repo) []cobra.Completion {
	id, _ := cmd.Flags().GetString("run")
	if run, err := store.Of(repo).Open(id); err == nil {
		var open []*store.Run
		if id == "" {
			open, _ = control.OpenTasks(cmd.Context(), repo)
		}
		return text.Distinct(text.Each(slices.Insert(open, 0, run), workersOf)...)
	}
	if loaded, err := plan.Load(plan.In(cmd.Context(), repo)); err == nil && id == "" {
		return text.Each(loaded.Plan.Workers, func(w plan.Worker) string { return described(w.ID, "planned", w.Goal) })
	}
	return nil
}

func workersOf(run *store.Run) []cobra.Completion {
	return append(text.Each(run.AllTasks, func(t *schedule.Task) string { return described(t.ID, string(t.Status), t.Spec.Goal) }),
		text.Each(run.Groups, func(g *schedule.Group) string { return described(g.ID, "candidates", g.Candidates[0].Spec.Goal) })...)
}

func branchNames(cmd *cobra.Command, repo *git.Repo) []cobra.Completion {
	refs, _ := repo.Refs(cmd.Context(), refname.Branches)
	return text.Each(slices.Sorted(maps.Keys(refs)), refname.Short)
}

func described(name, status, goal string) cobra.Completion {
	if goal != "" {
		status += ": " + text.Clip(text.FirstLine(goal), 50)
	}
	return cobra.CompletionWithDesc(name, status)
}

// addCompletionCommand adds cobra's own command, with the examples that it lacks.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(orch completion bash)"
	for _, shell := range completion.Commands() {
		shell.Long = ""
		shell.Example = "  " + map[string]string{
			"bash":       "source <(orch completion bash)",
			"zsh":        "source <(orch completion zsh)",
			"fish":       "orch completion fish | source",
			"powershell": "orch completion powershell | Out-String | Invoke-Expression",
		}[shell.Name()]
	}
}
