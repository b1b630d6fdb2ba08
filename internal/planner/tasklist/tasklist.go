// Package tasklist reads a Markdown task list, as people and tools such as
// spec-kit, Kiro, OpenSpec, superpowers and smart-ralph write them. It does no I/O.
//
// Text is never dropped: what is not understood stays in a task's goal or
// criteria, or in the list's notes.
package tasklist

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/text"
)

const (
	maxBytes        = 1 << 20
	maxLines        = 50_000
	maxParagraph    = 32 << 10 // the cost of finding its code grows with the square
	maxTasks        = 5000
	maxDependencies = 200_000
	// maxPaths bounds what braces are written out to. A long path counts once for each bytesPerPath.
	maxPaths     = 10_000
	bytesPerPath = 40
)

// List is what is left to do of a task list.
type List struct {
	Title string
	// Notes is the text that belongs to no task.
	Notes string
	// Tasks are in the list's order, except that each follows those that it depends on.
	Tasks []*Task
	// Ticked counts the tasks that are done.
	Ticked   int
	Warnings []Warning
}

// Task is an open task.
type Task struct {
	Line int
	// ID differs from the other tasks' in more than letter case.
	ID, Goal string
	// Section is the line of the heading that the task stands under.
	Section  int
	Parallel bool
	// After has the tasks that the list says it depends on.
	After []string

	// Check says that the task only looks at the work of others. Its Criteria
	// then have all that it asks beyond its Commands.
	Check bool
	// Checkpoint says that the check is a remark that ends a phase, and has no box.
	Checkpoint bool
	// Files are the patterns for what it writes. There are none if the list does not say.
	Files []string
	// MayChangeNothing says that it only mends what it finds wrong.
	MayChangeNothing bool

	Commands, Criteria, DoneWhen []string
	CommitPrefix                 string
}

// Join has the check t ask all that other does, too.
func (t *Task) Join(other *Task) {
	t.Commands = append(t.Commands, other.Commands...)
	t.Criteria = append(t.Criteria, other.Criteria...)
	t.DoneWhen = append(t.DoneWhen, other.DoneWhen...)
}

// Warning says where a list may not have been read as it was meant.
type Warning struct {
	Line int
	Text string
}

type warnings struct {
	list []Warning
	said map[Warning]bool
}

func (w *warnings) warn(line int, format string, args ...any) {
	w.add(line, Warning{line, fmt.Sprintf(format, args...)})
}

// warnOnce is warn for what need not be said again of other lines.
func (w *warnings) warnOnce(line int, format string, args ...any) {
	w.add(line, Warning{Text: fmt.Sprintf(format, args...)})
}

func (w *warnings) add(line int, key Warning) {
	if !w.said[key] {
		w.said[key], w.list = true, append(w.list, Warning{line, key.Text})
	}
}

// Read reads a list whose lines end in "\n". It fails only for one that is past a limit.
func Read(markdown string, checkout Checkout) (*List, error) {
	if len(markdown) > maxBytes {
		return nil, errors.New("the list is larger than 1 MiB: split it")
	}
	if strings.Count(markdown, "\n") > maxLines {
		return nil, fmt.Errorf("the list has more than %s lines: split it", text.Number(maxLines))
	}
	w := &warnings{said: map[Warning]bool{}}
	blocks := splitBlocks(strings.ReplaceAll(markdown, "\u00a0", " "))
	if i := slices.IndexFunc(blocks, func(b block) bool { return b.kind != code && len(b.text) > maxParagraph }); i >= 0 {
		return nil, fmt.Errorf("the paragraph on line %d is longer than 32 KiB: split it, or put it in a code block", blocks[i].line)
	}
	o := readOutline(blocks, w)
	if len(o.entries) > maxTasks {
		return nil, fmt.Errorf("the list has more than %s tasks: split it", text.Number(maxTasks))
	}
	list := &List{Title: o.title}
	r := newReader(checkout, blocks, w)
	tasks := list.openTasks(o, r)
	if r.paths > maxPaths {
		return nil, fmt.Errorf("with its braces written out, the list names more than %s paths: split it", text.Number(maxPaths))
	}
	d := readDependencies(o)
	if list.Tasks = d.order(tasks); d.count > maxDependencies {
		return nil, fmt.Errorf("the list states more than %s dependencies: split it", text.Number(maxDependencies))
	}
	list.Notes, list.Warnings = notes(o.rest), w.list
	slices.SortStableFunc(list.Warnings, func(a, b Warning) int { return a.Line - b.Line })
	return list, nil
}

// openTasks reads the entries that are left to do. It counts the others, and
// adds the text of those that are only headings to the outline's rest.
func (l *List) openTasks(o *outline, r *reader) map[*entry]*Task {
	tasks, taken := map[*entry]*Task{}, map[string]int{}
	checklists := map[*block]*Task{} // each is one task
	worked := false                  // some task since the last checkpoint is open
	for i, e := range o.entries {
		if r.paths > maxPaths {
			break
		}
		var task *Task
		switch {
		case e.isHeading():
			o.rest = append(append(o.rest, e.at), e.body...)
			if !e.done && slices.ContainsFunc(e.body, block.isProse) {
				o.warn(e.at.line, "this is read as the heading of the tasks under it, so its own lines are only text in the plan's design")
			}
		case e.at.kind == paragraph && !worked: // a checkpoint of finished work
		case e.isDone():
			l.Ticked++
		default:
			task, worked = r.task(e), e.at.kind != paragraph
		}
		if task == nil {
			continue
		}
		if e.listed && !task.Checkpoint && task.Check {
			if first := checklists[e.section]; first != nil {
				first.Join(task)
				continue
			}
			checklists[e.section], task.Goal = task, "Check each of: "+e.context()
		}
		task.ID, tasks[e] = o.freeID(e, i, taken), task
	}
	return tasks
}

// freeID names the task that is at place in the list. taken counts the ids so far.
func (w *warnings) freeID(e *entry, place int, taken map[string]int) string {
	id := cmp.Or(e.id, "task-"+strconv.Itoa(place+1))
	key := strings.ToLower(id)
	if taken[key]++; taken[key] > 1 {
		w.warn(e.at.line, "an earlier task has the number %s, so this one is %[1]s_%d", id, taken[key])
		return id + "_" + strconv.Itoa(taken[key])
	}
	return id
}

// notes returns the text of blocks in the file's order, less the headings with nothing under them.
func notes(blocks []block) string {
	slices.SortStableFunc(blocks, func(a, b block) int { return a.line - b.line })
	var kept []block
	for _, b := range slices.Backward(blocks) {
		empty := b.kind == heading && (len(kept) == 0 || kept[len(kept)-1].kind == heading && kept[len(kept)-1].level <= b.level)
		if !empty && b.kind != unseen {
			kept = append(kept, b)
		}
	}
	slices.Reverse(kept)
	return written(kept)
}
