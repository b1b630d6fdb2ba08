package plan

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/text"
)

// Describe writes what a run of the plan would do: its warnings, the waves of
// each phase and, with commands, every command that it could run.
func Describe(w io.Writer, l *Loaded, commands bool) error {
	p := l.Plan
	warnings, err := l.Lint()
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, warning := range warnings {
		fmt.Fprintln(&out, "warning:", warning)
	}
	if len(warnings) > 0 {
		fmt.Fprintln(&out)
	}
	if p.Goal != "" {
		fmt.Fprintf(&out, "Goal: %s\n\n", text.Clip(text.FirstLine(p.Goal), 200))
	}
	describeWaves(&out, p)
	if commands {
		describeCommands(&out, p)
	}
	fmt.Fprintf(&out, "\nThe plan is valid: %s, at most %s at once, to land on %s.\n",
		text.Count(len(p.Workers), "worker"), text.Count(min(p.Budgets.MaxBuilders, p.Budgets.MaxSubagents), "builder"),
		text.Line(cmp.Or(p.Target, "the current branch")))
	if len(p.Validate) == 0 {
		fmt.Fprintln(&out, "It has no `validate` command, so nothing will test the merged result.")
	}
	_, err = io.WriteString(w, out.String())
	return err
}

func describeWaves(out io.Writer, p *Plan) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PHASE\tWAVE\tWORKER\tBY\tSCOPE")
	for _, phase := range archetypes.Phases() {
		if phase == archetypes.Validate && len(p.Validate) > 0 {
			fmt.Fprintf(table, "%s\t-\t-\t%s\tread-only\n", phase, text.Count(len(p.Validate), "command"))
		}
		for number, wave := range p.waves(phase) {
			for _, w := range wave {
				fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", phase, number+1, w.ID, doer(w), text.Line(terms(w)))
			}
		}
	}
	_ = table.Flush() // out is in memory
	if reviewers := p.FinalReview.Reviewer; len(reviewers) > 0 {
		fmt.Fprintf(out, "\nFinal review: %s\n", strings.Join(reviewers, ", "))
	}
}

func doer(w *Worker) string {
	switch {
	case w.Run != "":
		return "command"
	case w.Branch != "":
		return "branch " + text.Line(w.Branch)
	default:
		return "agent " + w.Agent
	}
}

func terms(w *Worker) string {
	writes := "read-only"
	if w.Archetype.Writes() {
		writes = text.List(w.AllowedArtifacts, 8)
	}
	approval := ""
	if w.Approval {
		approval = "waits for approval"
	}
	notes := text.Join("; ", text.After("candidate of ", w.CandidateOf), text.After("pick: ", w.Pick), text.After("reads ", w.Reads), text.After("after ", text.List(w.DependsOn, 5)), approval, text.After("review: ", strings.Join(w.Review, ", ")))
	if notes == "" {
		return writes
	}
	return writes + "  (" + notes + ")"
}

// describeCommands shows commands in full, since a person may be about to trust them.
func describeCommands(out io.Writer, p *Plan) {
	heading := "\nCommands:\n"
	list := func(purpose string, commands ...string) {
		if commands = slices.DeleteFunc(slices.Clone(commands), isBlank); len(commands) == 0 {
			return
		}
		fmt.Fprintf(out, "%s  %s\n", heading, text.Line(purpose))
		heading = ""
		for _, command := range commands {
			fmt.Fprintf(out, "    $ %s\n", strings.ReplaceAll(text.Exact(strings.TrimRight(command, "\n")), "\n", "\n      "))
		}
	}
	list("worktrees.setup", p.Worktrees.Setup...)
	for _, i := range p.order() {
		w, who := &p.Workers[i], p.Workers[i].ID
		if item, ok := w.Env[ItemVariable]; ok {
			who += " (" + ItemVariable + "=" + text.Path(item) + ")"
		}
		list(who+": run", w.Run)
		list(who+": verification", w.Verification...)
	}
	list("worktrees.teardown", p.Worktrees.Teardown...)
	for _, name := range slices.Sorted(maps.Keys(p.Agents)) {
		list("agent "+name, p.Agents[name].Command, p.Agents[name].ACP)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Reviewers)) {
		list("reviewer "+name, p.Reviewers[name].Run)
	}
	for _, rule := range p.Merge.Regenerate {
		list("on a conflict in "+strings.Join(rule.Paths, ", "), rule.Run)
	}
	list("validate", p.Validate...)
	list("notify", p.Notify)
}
