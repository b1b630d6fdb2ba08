package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// Import turns a Markdown task list into a plan. name is the file's, for errors.
//
// Tasks run in their order, except that neighbours marked [P] run side by side.
// Those that are ticked are left out. Whatever else is, p.Out is warned of.
func (p *Planner) Import(ctx context.Context, name string, data []byte) ([]byte, error) {
	markdown, err := plan.Text(name, data)
	if err != nil {
		return nil, err
	}
	config, err := plan.LoadConfig(p.Repo.Top)
	if err != nil {
		return nil, err
	}
	list := parseTaskList(markdown)
	defer p.showWarnings(name, list)
	if len(list.tasks) == 0 {
		return nil, fmt.Errorf("%s has no tasks: write each as `- [ ] 1.1 Title`, or let an agent read the file with `orch plan new --from`", name)
	}
	tasks := slices.DeleteFunc(list.tasks, func(t *listedTask) bool { return t.done })
	if len(tasks) == 0 {
		return nil, fmt.Errorf("every task of %s is ticked: there is nothing left to do", name)
	}
	im := importer{name: name, root: p.Repo.Top, outline: outline{Goal: list.title}, lines: map[string]int{}}
	closing := len(tasks)
	for closing > 0 && tasks[closing-1].verify {
		closing--
	}
	for _, t := range tasks[:closing] {
		im.add(t)
	}
	for _, t := range tasks[closing:] {
		im.addValidator(t)
	}
	if len(im.problems) > 0 {
		return nil, &plan.Error{Problems: im.problems}
	}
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
		err = errors.New(name + ": " + strings.Join(faults, "\n"+name+": "))
	}
	return source, err
}

func (p *Planner) showWarnings(name string, list *taskList) {
	slices.SortStableFunc(list.warnings, func(a, b listedLine) int { return a.number - b.number })
	for _, warning := range list.warnings {
		fmt.Fprintln(p.Out, text.Line(fmt.Sprintf("warning: %s:%d: %s", name, warning.number, warning.text)))
	}
}

type importer struct {
	outline
	name, root string
	problems   []plan.Problem
	lines      map[string]int // by id

	// group holds the latest tasks that run side by side, and before those that they follow.
	group, before []string
	parallel      bool
}

func (im *importer) fail(t *listedTask, format string, args ...any) {
	at := plan.Position{File: im.name, Line: t.line, Column: t.indent + 1}
	im.problems = append(im.problems, plan.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
}

func (im *importer) newWorker(t *listedTask) worker {
	if line, taken := im.lines[t.id]; taken {
		im.fail(t, "task %s has the number of the one on line %d: renumber it", t.id, line)
	}
	im.lines[t.id] = t.line
	goal := strings.TrimSpace(cmp.Or(t.title, "Task "+t.id) + "\n\n" + strings.Join(t.texts("do"), "\n"))
	return worker{task: task{ID: t.id, Goal: goal}, DoneWhen: t.doneWhen(), CommitPrefix: t.commitPrefix()}
}

func (im *importer) add(t *listedTask) {
	if t.verify {
		im.addCheckpoint(t)
		return
	}
	w := im.newWorker(t)
	w.Verification = t.commands()
	if w.AllowedArtifacts = t.files(); len(w.AllowedArtifacts) == 0 {
		im.fail(t, "task %s names no files: add a line `- Files: PATH, PATH` with what it may write", t.id)
	}
	for _, pattern := range w.AllowedArtifacts {
		if err := scope.Check(pattern, im.root); err != nil {
			im.fail(t, "task %s: %v", t.id, err)
		}
	}
	if !t.parallel || !im.parallel {
		im.before, im.group = im.group, nil
	}
	w.DependsOn = slices.Clone(im.before)
	// [P] is a hope: tasks that share a file are ordered all the same.
	for _, sibling := range im.Workers[len(im.Workers)-len(im.group):] {
		if _, shared := scope.Overlap(sibling.AllowedArtifacts, w.AllowedArtifacts); shared {
			w.DependsOn = append(w.DependsOn, sibling.ID)
		}
	}
	im.Workers, im.group, im.parallel = append(im.Workers, w), append(im.group, w.ID), t.parallel
}

// addCheckpoint gives a [VERIFY] task in mid-list to the task before it.
func (im *importer) addCheckpoint(t *listedTask) {
	if len(im.Workers) == 0 {
		im.fail(t, "task %s is a [VERIFY] with no open task before it: tick it, or move it down", t.id)
		return
	}
	t.leaveOut("a [VERIFY] in mid-list keeps only Verify and Done when", "do", "file")
	last := &im.Workers[len(im.Workers)-1]
	last.Verification = text.Distinct(last.Verification, t.commands())
	last.AcceptanceCriteria = text.Distinct(last.AcceptanceCriteria, t.doneWhen())
	if len(t.fields["verify"])+len(t.doneWhen()) == 0 {
		last.AcceptanceCriteria = append(last.AcceptanceCriteria, t.title)
	}
	// The check is of all the work so far, so that task must hold its neighbours' too.
	last.DependsOn, im.parallel = text.Distinct(last.DependsOn, im.group[:len(im.group)-1]), false
}

// addValidator makes a closing [VERIFY] task the plan's own validation or, if it
// has more to it than commands, a validator.
func (im *importer) addValidator(t *listedTask) {
	im.Validate = text.Distinct(im.Validate, t.commands())
	if len(t.fields["verify"]) == 0 || len(t.fields["do"]) > 0 || len(im.Workers) == 0 {
		w := im.newWorker(t)
		w.Archetype, w.CommitPrefix = archetypes.Validator, ""
		im.Workers = append(im.Workers, w)
	} else {
		t.leaveOut("a closing [VERIFY] with commands and no Do keeps only the commands", "donewhen")
	}
}
