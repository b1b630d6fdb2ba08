package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// pullRequest words a change for a colleague who does not know orch. It holds nothing that a
// command printed or a person told a worker. Only its own "Closes" lines act on the forge.
type pullRequest struct {
	run   *store.Run
	tasks []*schedule.Task
	tree  string
	// goal is what the change as a whole is for.
	goal string
	// completes says that with this change, all of the run's accepted work is in.
	completes bool
}

// PullRequest returns the title and the body of the pull request for the run's whole result.
func PullRequest(run *store.Run) (title string, body forge.Body) {
	accepted, head := run.Accepted()
	p := pullRequest{run: run, tasks: accepted, tree: head.Tree, goal: run.Plan.Goal, completes: true}
	if len(accepted) == 1 && (p.goal == "" || len(run.Landings) > 0) {
		p.goal = accepted[0].Spec.Goal
	}
	title = cmp.Or(secret.MaskURLs(text.Line(run.ProposedAs.Title)), p.title())
	body = p.body(title)
	body.What = text.Join("\n\n", body.What, public(leftOut(run)))
	return title, body
}

// PartRequest is [PullRequest] for one part of a stack. below is the address of the part that it is on, if any.
func PartRequest(run *store.Run, part schedule.Part, below string) (title string, body forge.Body) {
	t := run.Task(part.Worker)
	p := pullRequest{run: run, tasks: []*schedule.Task{t}, tree: part.Head.Tree, goal: t.Spec.Goal, completes: holdsAll(run.Stack, part)}
	title = text.Join(": ", secret.MaskURLs(text.Line(run.ProposedAs.Title)), p.title())
	body = p.body(title)
	if below != "" {
		body.What = "Builds on " + below + ". Merge that first and delete its branch, or this one is merged into that branch and not into " +
			code(run.Plan.Target) + ".\n\n" + body.What
	}
	if len(run.Stack) > 1 && run.Plan.Goal != t.Spec.Goal {
		body.Why = text.Join("\n\n", body.Why, public(text.After("Part of: ", clipped(text.FirstLine(run.Plan.Goal), 300))))
	}
	return title, body
}

// holdsAll reports whether all other parts are beneath part.
func holdsAll(stack []schedule.Part, part schedule.Part) bool {
	for i, other := range stack[1:] {
		if other.On != stack[i].Worker {
			return false
		}
	}
	return part == stack[len(stack)-1]
}

func public(markdown string) string { return forge.Inert(secret.MaskURLs(markdown)) }

// PublicLine makes at most n characters of an agent's words one line of Markdown that says
// just that: it hides nothing, fetches nothing and does not act on the forge.
func PublicLine(s string, n int) string { return public(clipped(text.Line(s), n)) }

func clipped(s string, n int) string { return inline(text.Clip(secret.MaskURLs(s), n)) }

// title is the subject that the only worker gave its commit, if the goal is no more than its own, or else the goal.
func (p pullRequest) title() string {
	var subject string
	if len(p.tasks) == 1 && p.tasks[0].Spec.Goal == p.goal {
		subject = text.FirstLine(p.tasks[0].Report.CommitMessage)
	}
	title := cmp.Or(subject, text.FirstLine(p.goal), "Merge "+text.List(text.Each(p.tasks, idOf), 5))
	return forge.Clip(public(title), 200)
}

func (p pullRequest) body(title string) forge.Body {
	closes := text.Each(p.closedIssues(), func(issue string) string { return "Closes " + issue })
	var asked string
	if public(strings.TrimSpace(p.goal)) != title {
		asked = quotedProse(text.Clip(secret.MaskURLs(p.goal), 3000))
	}
	return forge.Body{
		What:    public(p.what()),
		Why:     text.Join("\n\n", strings.Join(closes, "\n"), public(text.After("Asked for as:\n\n", asked))),
		Checked: public(p.checked()),
	}
}

// quotedProse sets off text of several lines, of which none is markup.
func quotedProse(s string) string {
	if strings.TrimSpace(s) == "" {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(s), "\n")
	return strings.Join(text.Each(lines, func(line string) string { return strings.TrimSpace("> " + inline(line)) }), "\n")
}

func (p pullRequest) what() string {
	if len(p.tasks) == 1 {
		t := p.tasks[0]
		if t.Spec.Goal == p.goal {
			return account(t, 2000)
		}
		return text.Join("\n\n", clipped(text.FirstLine(t.Spec.Goal), 300), account(t, 2000))
	}
	return bullets(text.Each(p.tasks, func(t *schedule.Task) string {
		return text.Join(": ", clipped(strings.TrimSuffix(text.FirstLine(t.Spec.Goal), "."), 200), account(t, 600))
	}))
}

// account is what t says that it did, or else how its work was made.
func account(t *schedule.Task, limit int) string {
	switch {
	case t.Spec.Branch != "":
		return "The commits of " + code(t.Spec.Branch) + "."
	case t.Spec.Run != "":
		return cmp.Or(clipped(t.Report.Summary, limit), "Made by running "+code(text.Clip(secret.MaskURLs(t.Spec.Run), 200))+".")
	}
	return cmp.Or(clipped(t.Report.Summary, limit), "Changes "+text.List(text.Each(t.Result().Paths(), pathCode), 5)+".")
}

func leftOut(run *store.Run) string {
	missing := slices.DeleteFunc(notPassed(run), func(t *schedule.Task) bool { return !t.Spec.Archetype.Writes() })
	return text.After("Not included, since it did not pass:\n\n", bullets(text.Each(missing, func(t *schedule.Task) string {
		return clipped(cmp.Or(text.FirstLine(t.Spec.Goal), t.ID), 200)
	})))
}

func (p pullRequest) checked() string {
	var onBranch, onParts, caveats []string
	if validation := p.run.Validation(p.tree); validation != nil && len(p.run.Plan.Validate) > 0 {
		onBranch = commandsOf(validation.Result.Checks)
	}
	for _, t := range p.tasks {
		if result := t.Result(); result.Tree == p.tree {
			onBranch = append(onBranch, commandsOf(result.Checks)...)
		} else {
			onParts = append(onParts, commandsOf(result.Checks)...)
		}
		caveats = slices.Concat(caveats,
			text.Each(openLimitations(p.run, t), func(l job.Limitation) string { return "Not verified: " + clipped(limitation(l), 500) }),
			text.Each(t.Report.Warnings, func(warning string) string { return "Note: " + clipped(warning, 500) }))
	}
	for _, t := range withStatus(p.run, schedule.TaskPassed) {
		if t.Spec.Archetype == archetypes.Validator && t.Spec.Run != "" && t.Work.Tree == p.tree {
			onBranch = append(onBranch, commandCode(t.Spec.Run))
		}
	}
	ran := text.NonEmpty(
		text.After("Passed on this branch: ", text.List(text.Distinct(onBranch), 20)),
		text.After("Passed before the work was merged into this branch: ", text.List(without(text.Distinct(onParts), onBranch), 20)))
	if len(ran) == 0 {
		ran = []string{"No tests or other checks were run."}
	}
	return text.Join("\n\n", slices.Concat(ran, []string{p.authorship()}, caveats)...)
}

func commandsOf(checks []job.CheckResult) []string {
	return text.Each(checks, func(c job.CheckResult) string { return commandCode(c.Command) })
}

func commandCode(command string) string { return code(text.Clip(secret.MaskURLs(command), 200)) }

// authorship says which agents wrote the change, and who has read it.
func (p pullRequest) authorship() string {
	var agents []string
	verdicts := FinalVerdicts(p.run)
	for _, t := range p.tasks {
		verdicts = append(verdicts, Verdicts(t)...)
		for _, j := range t.Jobs {
			if j.Kind == job.Work && j.Result != nil && t.Spec.Agent != "" {
				agents = text.Distinct(agents, text.NonEmpty(inline(j.Result.Executor)))
			}
		}
	}
	var byAgent, byCommand, byPerson []string
	for _, v := range verdicts {
		switch {
		case v.Reviewer == plan.HumanReview:
			byPerson = []string{"a person"}
		case v.byCommand:
			byCommand = text.Distinct(byCommand, []string{inline(v.Reviewer)})
		default:
			byAgent = text.Distinct(byAgent, []string{inline(v.Reviewer)})
		}
	}
	readers := text.Join(" and ", slices.Concat([]string{naming("an AI agent", byAgent), naming("a script", byCommand)}, byPerson)...)
	return text.Join(" ", sentence("Written by ", naming("an AI agent", agents)), sentence("Reviewed by ", readers))
}

// naming is who with names in brackets, or "" if there are none.
func naming(who string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return who + " (" + text.List(names, 10) + ")"
}

func sentence(start, rest string) string {
	if rest == "" {
		return ""
	}
	return start + rest + "."
}

func notPassed(run *store.Run) []*schedule.Task {
	return slices.DeleteFunc(slices.Clone(run.Tasks), func(t *schedule.Task) bool { return t.Status == schedule.TaskPassed })
}

// closedIssues returns the issues that the goals of the change ask to close,
// less any that a goal which is not done names too.
func (p pullRequest) closedIssues() []string {
	var closed, open []string
	undone := notPassed(p.run)
	for _, t := range undone {
		open = append(open, forge.Closes(t.Spec.Goal)...)
	}
	if len(undone) == 0 && p.completes {
		closed = forge.Closes(p.run.Plan.Goal)
	}
	for _, t := range p.tasks {
		closed = append(closed, forge.Closes(t.Spec.Goal)...)
	}
	slices.Sort(closed)
	return slices.DeleteFunc(slices.Compact(closed), func(issue string) bool { return slices.Contains(open, issue) })
}
