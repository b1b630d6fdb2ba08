package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// PublicReport is the merge report for others to read. It leaves out what commands
// printed, what a person told a worker, and the run's notes.
func PublicReport(run *store.Run) (string, error) {
	report, err := mergeReport{run: run, public: true}.render()
	return secret.MaskURLs(report), err
}

// PullRequest returns the title and the body of the run's pull request. Nothing
// in the report acts on the forge; a line above it closes what finished goals ask to.
func PullRequest(run *store.Run) (title, body string, err error) {
	report, err := PublicReport(run)
	if err != nil {
		return "", "", err
	}
	closes := text.Each(closedIssues(run), func(issue string) string { return "Closes " + issue + "\n" })
	return titleOf(run), strings.Join(append(closes, forge.Inert(report)), "\n"), nil
}

func titleOf(run *store.Run) string {
	accepted, _ := run.Accepted()
	title := text.FirstLine(run.Plan.Goal)
	if len(accepted) == 1 {
		title = cmp.Or(title, text.FirstLine(accepted[0].Spec.Goal))
	}
	title = forge.Clip(secret.MaskURLs(cmp.Or(title, "Merge "+text.List(text.Each(accepted, idOf), 5))), 200)
	if len(notPassed(run)) > 0 {
		return forge.Inert(title)
	}
	return forge.KeepCI(title)
}

func notPassed(run *store.Run) []*schedule.Task {
	return slices.DeleteFunc(slices.Clone(run.Tasks), func(t *schedule.Task) bool { return t.Status == schedule.TaskPassed })
}

// closedIssues returns the issues that the goals of accepted work ask to close,
// less any that a goal which is not done names too.
func closedIssues(run *store.Run) []string {
	var closed, open []string
	undone := notPassed(run)
	for _, t := range undone {
		open = append(open, forge.Closes(t.Spec.Goal)...)
	}
	if len(undone) == 0 {
		closed = forge.Closes(run.Plan.Goal)
	}
	accepted, _ := run.Accepted()
	for _, t := range accepted {
		closed = append(closed, forge.Closes(t.Spec.Goal)...)
	}
	slices.Sort(closed)
	return slices.DeleteFunc(slices.Compact(closed), func(issue string) bool { return slices.Contains(open, issue) })
}
