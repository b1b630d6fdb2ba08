package planner

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// listedTask is one checkbox of a Markdown task list.
type listedTask struct {
	line             int
	indent           int
	id, title        string
	done             bool
	parallel, verify bool
	// fields holds the lines under each label, such as "files". Lines under none are "do".
	fields map[string][]string
}

// taskList is a Markdown file as far as it is read.
type taskList struct {
	title string
	tasks []*listedTask

	open        *listedTask // takes the lines that follow
	label       string
	labelIndent int

	fence       string // that is open
	fenceIndent int
	block       []string
}

func parseTaskList(markdown string) *taskList {
	checkbox := regexp.MustCompile(`^(\s*)(?:[-*+]|\d+[.)])\s+\[([ xX]?)\]\*?\s+(.*)`)
	field := regexp.MustCompile(`(?i)^\s*(?:[-*+]\s+)?[*_]*(do|files?|done[ _-]?when|verify|commit)[*_]*\s*:(?:\*\*|__|[*_]\s)?\s*(.*)`)
	number := regexp.MustCompile(`^([A-Z]{0,2}\d+(?:\.\d+)*)[.):]?(?:\s+|$)`)
	list := &taskList{}
	for i, line := range strings.Split(strings.ReplaceAll(markdown, "\u00a0", " "), "\n") {
		line = strings.ReplaceAll(line, "\t", "    ")
		if list.readFence(line) {
			continue
		}
		box, labelled := checkbox.FindStringSubmatch(line), field.FindStringSubmatch(line)
		switch {
		case box != nil && !list.nests(len(box[1]), number.MatchString(strings.TrimLeft(box[3], "*"))):
			list.start(&listedTask{line: i + 1, indent: len(box[1]), done: strings.EqualFold(box[2], "x")}, box[3], number)
		case strings.HasPrefix(line, "#"):
			if list.open = nil; list.title == "" && strings.HasPrefix(line, "# ") {
				list.title = strings.TrimSpace(line[2:])
			}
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
	return list
}

// nests reports whether a checkbox is a step of the open task, and no task itself.
func (l *taskList) nests(indent int, numbered bool) bool {
	return l.open != nil && indent > l.open.indent && !numbered
}

func (l *taskList) start(t *listedTask, heading string, number *regexp.Regexp) {
	t.fields = map[string][]string{}
	for mark, flag := range map[string]*bool{"[P]": &t.parallel, "[VERIFY]": &t.verify} {
		for _, spelling := range []string{mark, strings.ToLower(mark)} {
			*flag = *flag || strings.Contains(heading, spelling)
			heading = strings.ReplaceAll(heading, spelling, "")
		}
	}
	heading = strings.Join(strings.Fields(strings.ReplaceAll(heading, "**", "")), " ")
	t.id, t.title = "task-"+strconv.Itoa(len(l.tasks)+1), heading
	if found := number.FindStringSubmatch(heading); found != nil {
		t.id, t.title = found[1], heading[len(found[0]):]
	}
	// A task with tasks under it, and no files of its own, is only their heading.
	if l.open != nil && t.indent > l.open.indent && len(l.open.fields["file"]) == 0 {
		l.tasks = l.tasks[:len(l.tasks)-1]
	}
	l.tasks, l.open, l.label, l.labelIndent = append(l.tasks, t), t, "do", 0
}

func (l *taskList) add(line string) {
	if line = strings.TrimSpace(line); line != "" {
		l.open.fields[l.label] = append(l.open.fields[l.label], line)
	}
}

// readFence takes the lines of a code block, and reports whether line is one.
// A block is one value, so that a script stays a script.
func (l *taskList) readFence(line string) bool {
	trimmed := strings.TrimSpace(line)
	switch {
	case l.fence == "" && (strings.HasPrefix(trimmed, "```") && strings.Count(trimmed, "```") == 1 || strings.HasPrefix(trimmed, "~~~")):
		l.fence, l.fenceIndent, l.block = trimmed[:3], indentOf(line), nil
	case l.fence == "":
		return false
	case !strings.HasPrefix(trimmed, l.fence):
		l.block = append(l.block, line[min(l.fenceIndent, indentOf(line)):])
	default:
		if l.fence = ""; l.open != nil {
			l.add(blockMark + strings.Join(l.block, "\n") + "\n```")
		}
	}
	return true
}

const blockMark = "```\n"

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// unlisted returns a line without its bullet or number.
func unlisted(line string) string {
	line = strings.TrimSpace(line)
	mark, rest, _ := strings.Cut(line, " ")
	if digits := strings.TrimRight(mark, ".)"); mark == "-" || mark == "*" || mark == "+" ||
		digits != mark && digits != "" && !strings.ContainsFunc(digits, func(r rune) bool { return !unicode.IsDigit(r) }) {
		return strings.TrimSpace(rest)
	}
	return line
}

// spans splits a line into its prose and its `code`; prose[i] comes before code[i].
func spans(line string) (prose, code []string) {
	parts := strings.Split(line, "`")
	for i := 0; i+2 < len(parts); i += 2 {
		prose, code = append(prose, parts[i]), append(code, parts[i+1])
	}
	return prose, code
}

// files returns the paths under Files or, without that, those in the title.
func (t *listedTask) files() (paths []string) {
	for _, line := range t.fields["file"] {
		if block, ok := strings.CutPrefix(line, blockMark); ok {
			paths = append(paths, strings.Fields(strings.TrimSuffix(block, "```"))...)
		} else if _, code := spans(line); len(code) > 0 {
			paths = append(paths, code...)
		} else {
			for entry := range strings.SplitSeq(unlisted(line), ", ") {
				path, _, _ := strings.Cut(entry, " (") // as in "a.go (new)"
				paths = append(paths, strings.Trim(path, " ,"))
			}
		}
	}
	if len(t.fields["file"]) == 0 {
		for word := range strings.FieldsSeq(t.title) {
			word = strings.TrimRight(strings.Trim(word, "`(),;:"), ".`")
			if slash := strings.LastIndexByte(word, '/'); slash > 0 && !strings.Contains(word, "://") && (strings.Contains(word[slash:], ".") || slash == len(word)-1) {
				paths = append(paths, word)
			}
		}
	}
	return distinct(paths)
}

// commands returns what is under Verify. Of "`make a` and `make b` print `ok`",
// those are the first two spans.
func (t *listedTask) commands() (commands []string) {
	for _, line := range t.fields["verify"] {
		prose, code := spans(line)
		if block, ok := strings.CutPrefix(line, blockMark); ok {
			if block = strings.TrimSuffix(block, "\n```"); strings.Contains(block, "\n") {
				block = "set -e\n" + block // every line counts, not only the last
			}
			code = []string{block}
		} else if len(code) == 0 {
			code = []string{unlisted(line)}
		}
		for i, command := range code {
			if i > 0 && !joins(prose[i]) {
				break
			}
			commands = append(commands, command)
		}
	}
	return commands
}

func joins(prose string) bool {
	switch strings.Trim(prose, " ,;") {
	case "", "and", "then", "and then", "&&":
		return true
	}
	return false
}

func (t *listedTask) doneWhen() (conditions []string) {
	for _, line := range t.fields["donewhen"] {
		conditions = append(conditions, unlisted(line))
	}
	return conditions
}

// commitPrefix is "feat(api):" of the message "feat(api): add limits".
func (t *listedTask) commitPrefix() string {
	message := strings.Trim(strings.Join(t.fields["commit"], " "), "`\"' ")
	if prefix, _, ok := strings.Cut(message, ":"); ok && !strings.Contains(prefix, " ") {
		return prefix + ":"
	}
	return ""
}
