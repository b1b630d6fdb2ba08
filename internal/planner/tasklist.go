package planner

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/text"
)

var (
	bullet     = text.Pattern(`^(?:[-*+]|\p{Nd}+[.)]+)(?: |$)`)
	taskNumber = text.Pattern(`^([A-Z]{0,2}\d+(?:\.\d+)*)[.):]?(?:\s+|$)`)
)

// listedTask is one checkbox of a Markdown task list.
type listedTask struct {
	line             int
	indent           int
	id, title        string
	done             bool
	parallel, verify bool
	// fields holds the lines under each label, such as "files". Lines under none are "do".
	fields map[string][]listedLine
	warn   func(line int, format string, args ...any)
}

type listedLine struct {
	number int
	text   string
}

// taskList is a Markdown file as far as it is read.
type taskList struct {
	title string
	tasks []*listedTask
	// warnings say what does not reach the plan.
	warnings []listedLine

	line        int         // that is being read
	open        *listedTask // takes the lines that follow
	label       string
	labelIndent int

	fence       string // that is open
	fenceLine   int
	fenceIndent int
	block       []string
}

func parseTaskList(markdown string) *taskList {
	checkbox := regexp.MustCompile(`^(\s*)(?:[-*+]|\d+[.)])\s+\[([xX]|[^\pL\pN\]]?)\]\*?\s+(.*)`)
	nearly := regexp.MustCompile(`^[\s>#]*(?:(?:[-*+]|\d+[.)])\s*\[[^\]]*\](?:[^(\[:]|$)|\[ ?\])`)
	field := regexp.MustCompile(`(?i)^\s*(?:[-*+]\s+)?[*_]*(do|files?|done[ _-]?when|verify|commit)[*_]*\s*:(?:\*\*|__|[*_]\s)?\s*(.*)`)
	list := &taskList{}
	for i, line := range strings.Split(strings.ReplaceAll(markdown, "\u00a0", " "), "\n") {
		line = strings.ReplaceAll(line, "\t", "    ")
		list.line = i + 1
		inBlock := list.readFence(line)
		if inBlock {
			continue
		}
		box, labelled := checkbox.FindStringSubmatch(line), field.FindStringSubmatch(line)
		if box == nil && nearly.MatchString(line) && (list.open == nil || indentOf(line) <= list.open.indent) {
			list.warn(list.line, "this is left out: start a task with `- [ ] `")
		}
		switch {
		case box != nil && !list.nests(len(box[1]), taskNumber().MatchString(strings.TrimLeft(box[3], "*"))):
			done := strings.ContainsAny(box[2], "xX✓✔✅☑")
			if !done && strings.TrimSpace(box[2]) != "" {
				list.warn(list.line, "[%s] is read as an open task: write [x] to leave it out", box[2])
			}
			list.start(&listedTask{line: list.line, indent: len(box[1]), done: done}, box[3])
		case strings.HasPrefix(line, "#"):
			list.open = nil
			if list.title == "" && strings.HasPrefix(line, "# ") {
				list.title = strings.TrimSpace(line[2:])
			}
		case list.open == nil && labelled != nil:
			list.warn(list.line, "this is left out: it stands under no task")
		case list.open == nil || strings.TrimSpace(line) == "":
		case labelled != nil:
			list.label = strings.TrimSuffix(strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(labelled[1])), "s")
			list.labelIndent = indentOf(line)
			list.add(labelled[2])
		case indentOf(line) <= list.open.indent:
			list.open = nil // prose between tasks
		default:
			if indentOf(line) <= list.labelIndent && unlisted(line) != strings.TrimSpace(line) {
				list.label = "do" // a bullet beside the labels, such as a list of requirements
			}
			list.add(line)
		}
	}
	if list.fence != "" {
		list.warn(list.fenceLine, "this code block is never closed, so the rest of the file is left out")
	}
	return list
}

func (l *taskList) warn(line int, format string, args ...any) {
	l.warnings = append(l.warnings, listedLine{line, fmt.Sprintf(format, args...)})
}

// nests reports whether a checkbox is a step of the open task, and no task itself.
func (l *taskList) nests(indent int, numbered bool) bool {
	return l.open != nil && indent > l.open.indent && !numbered
}

func (l *taskList) start(t *listedTask, heading string) {
	t.fields, t.warn = map[string][]listedLine{}, l.warn
	for mark, flag := range map[string]*bool{"[P]": &t.parallel, "[VERIFY]": &t.verify} {
		for _, spelling := range []string{mark, strings.ToLower(mark)} {
			*flag = *flag || strings.Contains(heading, spelling)
			heading = strings.ReplaceAll(heading, spelling, "")
		}
	}
	heading = strings.Join(strings.Fields(strings.ReplaceAll(heading, "**", "")), " ")
	t.id, t.title = "task-"+strconv.Itoa(len(l.tasks)+1), heading
	if found := taskNumber().FindStringSubmatch(heading); found != nil {
		t.id, t.title = found[1], heading[len(found[0]):]
	}
	// A task with tasks under it, and no files of its own, is only their heading.
	if l.open != nil && t.indent > l.open.indent && len(l.open.fields["file"]) == 0 {
		l.tasks = l.tasks[:len(l.tasks)-1]
		if !l.open.done {
			l.open.leaveOut("task "+l.open.id+" has tasks under it and no Files, so it is only their heading", "do", "donewhen", "verify", "commit")
		}
	}
	l.tasks, l.open, l.label, l.labelIndent = append(l.tasks, t), t, "do", 0
}

func (l *taskList) add(line string) {
	if line = strings.TrimSpace(line); line != "" {
		l.open.fields[l.label] = append(l.open.fields[l.label], listedLine{l.line, line})
	}
}

// readFence takes the lines of a code block, and reports whether line is one.
// A block is one value, so that a script stays a script.
func (l *taskList) readFence(line string) bool {
	trimmed := strings.TrimSpace(line)
	switch {
	case l.fence == "" && (strings.HasPrefix(trimmed, "```") && strings.Count(trimmed, "```") == 1 || strings.HasPrefix(trimmed, "~~~")):
		l.fence, l.fenceLine, l.fenceIndent, l.block = trimmed[:3], l.line, indentOf(line), nil
	case l.fence == "":
		return false
	case !strings.HasPrefix(trimmed, l.fence):
		l.block = append(l.block, line[min(l.fenceIndent, indentOf(line)):])
	default:
		l.fence = ""
		if l.open != nil {
			l.add(blockMark + strings.Join(l.block, "\n") + "\n```")
		}
	}
	return true
}

const blockMark = "```\n"

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// unlisted returns a line without its bullet or number.
func unlisted(line string) string {
	return strings.TrimSpace(bullet().ReplaceAllString(strings.TrimSpace(line), ""))
}
