package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/planner/tasklist"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// maxGroup bounds the tasks that run side by side, since each of the next depends on all of them.
const maxGroup = 32

// Import turns a Markdown task list into a plan. name is the file's, for messages.
//
// A task that names no file may write fallback. Without that it may write
// anything, once a person has approved it. Warnings go to p.Out.
func (p *Planner) Import(ctx context.Context, name string, data []byte, fallback []string) ([]byte, error) {
	for _, pattern := range fallback {
		if err := scope.Check(pattern, p.Repo.Top); err != nil {
			return nil, fmt.Errorf("--scope: %w", err)
		}
	}
	config, err := plan.LoadConfig(p.Repo.Top)
	if err != nil {
		return nil, err
	}
	list, err := p.readList(ctx, name, data)
	if err != nil {
		return nil, err
	}
	im := importer{outline: outline{Goal: list.Title, Design: list.Notes}, fallback: fallback}
	im.addAll(list.Tasks)
	if len(im.Validate) > 0 {
		im.Validate = text.Distinct(config.Validate, im.Validate)
	} else if len(config.Validate) == 0 {
		im.Validate = detectedTest(p.Repo.Top)
	}
	source, err := plan.EncodeYAML(im.outline)
	if err != nil {
		return nil, err
	}
	_, err = p.load(ctx, source)
	if faults, _ := faultsOf(err); len(faults) > 0 {
		return nil, errors.New(name + ": " + strings.Join(faults, "\n"+name+": "))
	}
	fmt.Fprint(p.Out, im.summary(list))
	return source, err
}

// readList returns a list that has open tasks, and shows its warnings.
func (p *Planner) readList(ctx context.Context, name string, data []byte) (*tasklist.List, error) {
	markdown, err := plan.Text(name, data)
	if err != nil {
		return nil, err
	}
	tracked, err := p.Repo.Tracked(ctx)
	if err != nil {
		return nil, err
	}
	list, err := tasklist.Read(markdown, tasklist.Checkout{Root: p.Repo.Top, Tracked: tracked})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, warning := range list.Warnings {
		fmt.Fprintln(p.Out, text.Line(fmt.Sprintf("warning: %s:%d: %s", name, warning.Line, warning.Text)))
	}
	switch {
	case len(list.Tasks) > 0:
		return list, nil
	case list.Ticked > 0:
		return nil, fmt.Errorf("every task of %s is ticked: there is nothing left to do", name)
	}
	return nil, fmt.Errorf("%s has no tasks: write each as `- [ ] 1.1 Title` or `### Task 1: Title`, or let an agent read the file with `orch plan new --from`", name)
}

type importer struct {
	outline
	fallback []string
	// checks are the tasks that became no worker, and unscoped those that name no file.
	checks, unscoped []string

	// group holds the latest tasks that run side by side, and before those that they follow.
	group  []member
	before []string
	// last is the task that ends the group, if more may join it.
	last *tasklist.Task
}

type member struct {
	id    string
	place int // among the workers
	scope []*scope.Pattern
}

// overlaps reports whether both may write one path. In doubt it says yes.
func (m member) overlaps(other member) bool {
	budget := scope.NewBudget(10_000)
	return slices.ContainsFunc(m.scope, func(a *scope.Pattern) bool {
		return slices.ContainsFunc(other.scope, func(b *scope.Pattern) bool {
			_, shared := budget.Overlap(a, b)
			return shared || budget.Spent()
		})
	})
}

func ids(group []member) []string { return text.Each(group, func(m member) string { return m.id }) }

func (im *importer) addAll(tasks []*tasklist.Task) {
	checkpoints := &tasklist.Task{ID: "checkpoints", Goal: "Check that the work has reached these checkpoints."}
	closing := len(tasks)
	for closing > 0 && tasks[closing-1].Check {
		closing--
	}
	for i, t := range tasks {
		switch {
		case !t.Check:
			im.addBuilder(t)
		case t.Checkpoint && len(im.group) > 1:
			// No one of these tasks has the work of all, and they are not to wait for each other.
			checkpoints.Join(t)
		case i >= closing && (!t.Checkpoint || len(im.group) == 0):
			im.addValidator(t)
		case len(im.group) == 0:
			im.addExplorer(t)
		default:
			im.addCheck(t)
		}
	}
	if len(checkpoints.Criteria) > 0 {
		im.addValidator(checkpoints)
	}
}

func newWorker(t *tasklist.Task, kind archetypes.Archetype) worker {
	return worker{task: task{ID: t.ID, Goal: t.Goal, AcceptanceCriteria: t.Criteria, Verification: t.Commands}, Archetype: kind, DoneWhen: t.DoneWhen}
}

func (im *importer) addBuilder(t *tasklist.Task) {
	w := newWorker(t, "")
	w.AllowedArtifacts, w.CommitPrefix, w.AllowEmpty = t.Files, t.CommitPrefix, t.MayChangeNothing
	if len(t.Files) == 0 {
		// Nothing says that such a task changes a file, or that an earlier one has not done its work.
		w.AllowedArtifacts, w.AllowEmpty, im.unscoped = im.fallback, true, append(im.unscoped, t.ID)
		if len(im.fallback) == 0 {
			w.AllowedArtifacts, w.Approval = []string{"**"}, true
		}
	}
	if !t.Parallel || im.last == nil || im.last.Section != t.Section || len(im.group) == maxGroup {
		im.before, im.group = ids(im.group), nil
	}
	joined := member{t.ID, len(im.Workers), scope.CompileValid(w.AllowedArtifacts)}
	w.DependsOn = text.Distinct(im.before)
	// [P] is a hope: tasks that share a file are ordered all the same.
	for _, sibling := range im.group {
		if slices.Contains(t.After, sibling.id) || sibling.overlaps(joined) {
			w.DependsOn = append(w.DependsOn, sibling.id)
		}
	}
	im.Workers, im.group, im.last = append(im.Workers, w), append(im.group, joined), nil
	if t.Parallel {
		im.last = t
	}
}

// addCheck gives a check in mid-list to the task before it.
func (im *importer) addCheck(t *tasklist.Task) {
	host := &im.Workers[im.group[len(im.group)-1].place]
	host.Verification = text.Distinct(host.Verification, t.Commands)
	host.AcceptanceCriteria = text.Distinct(host.AcceptanceCriteria, t.Criteria, t.DoneWhen)
	// The check is of all the work so far, so that task must hold its neighbours' too.
	host.DependsOn, im.last = text.Distinct(host.DependsOn, ids(im.group[:len(im.group)-1])), nil
	if !t.Checkpoint {
		im.checks = append(im.checks, t.ID)
	}
}

// addExplorer runs a check that comes before all work, on the commit that the work starts from.
func (im *importer) addExplorer(t *tasklist.Task) {
	im.Workers = append(im.Workers, newReader(t, archetypes.Explorer))
}

// addValidator makes a closing check the plan's own validation and, if it asks
// for more than commands, a validator.
func (im *importer) addValidator(t *tasklist.Task) {
	im.Validate = text.Distinct(im.Validate, t.Commands)
	if len(t.Criteria)+len(t.DoneWhen) == 0 && len(im.Workers) > 0 {
		im.checks = append(im.checks, t.ID)
		return
	}
	w := newReader(t, archetypes.Validator)
	w.Verification = nil
	im.Workers = append(im.Workers, w)
}

// newReader is newWorker for a check, without the criteria that only repeat its goal.
func newReader(t *tasklist.Task, kind archetypes.Archetype) worker {
	w := newWorker(t, kind)
	w.AcceptanceCriteria = nil
	for _, criterion := range t.Criteria {
		if !strings.HasPrefix(t.Goal, criterion) {
			w.AcceptanceCriteria = append(w.AcceptanceCriteria, criterion)
		}
	}
	return w
}

// summary says what became of the tasks that are not plainly a worker each.
func (im *importer) summary(list *tasklist.List) string {
	const maxListed = 12
	var out strings.Builder
	if list.Ticked > 0 {
		fmt.Fprintf(&out, "Left out as done: %s.\n", text.Count(list.Ticked, "task"))
	}
	if len(im.checks) > 0 {
		fmt.Fprintf(&out, "Now checks of the work before them: %s.\n", text.List(im.checks, maxListed))
	}
	if len(im.unscoped) > 0 {
		fmt.Fprintf(&out, "No file is named by: %s.\n", text.List(im.unscoped, maxListed))
		if len(im.fallback) == 0 {
			out.WriteString("Each may write anything, and so waits for `orch approve`. To give them a scope now, pass --scope PATTERN.\n")
		}
	}
	if out.Len() > 0 {
		out.WriteString("\n")
	}
	return out.String()
}
