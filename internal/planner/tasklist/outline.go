package tasklist

import (
	"slices"
	"strings"
	"unicode"

	"github.com/orch/orch/internal/text"
)

const (
	idShape  = `(?:[A-Z]{1,4}-?)?\d+(?:\.\d+)*[a-z]?`
	doneMark = `(?:[✅✓✔]\x{FE0F}?|(?i:[(\[](?:done|completed?)[)\]]|\[x\]))`
)

var (
	checkbox = text.Pattern(`^\[\s?([xX]|[^\pL\pN\]]{0,2}?)\s?\](\\?\*?)(?:\s+|$)`)
	// mark is one that says how a task runs.
	mark = text.Pattern(`(?i)(?:^|\s)(?:\*\*)?(\[P\]|\[VERIFY\]|(?-i:\(P\)))(?:\*\*)?`)
	bold = text.Pattern("(^|\\s)\\*\\*([^*/\\s](?:`[^`]*`|[^*`])*)\\*\\*")
	// numbering has the word "Task", the id and the punctuation after it.
	numbering = text.Pattern(`^((?i:task|tarea|aufgabe|tâche|任务|タスク)\s*#?)?\[?(` + idShape + `)(\]?[):：]|\.(?:\s|$)|\]|\*\s|\s+[-–—]\s|\s|$)\s*`)
	// doneHeading fits a mark that stands apart from a title's words, unlike those of "Plot f(x)" and "Show a ✓ on save".
	doneHeading = text.Pattern(`(?:^|[:：]|\d\.?\s|\s[-–—])[\s*]*` + doneMark + `|` + doneMark + `[\s*]*(?:$|[-–—(:]|(?i:done|completed?)\b)|(?:[:(\[]|\s[-–—])[\s*]*(?:DONE|COMPLETED?)[*\])]*$`)
	checklist   = text.Pattern(`(?i)criteria|checklist|definition of done|acceptance|test plan`)
	checkpoint  = text.Pattern(`(?i)^[^\pL]*checkpoint[*_]*:[*_]*\s*`)
	// nearlyTask fits a line that may have been meant as a task, and finds its id if it has one.
	nearlyTask = text.Pattern(`^[\s>]*(?:(?:[-*+]|\d+[.)])?\s*\[(?:[^P]?|[A-Z]{3,11})\](?:\s+\**(` + idShape + `)\b|[^(\[:]|$)|#+ Task (` + idShape + `)|[-*+|]\s*\**(T\d+)\b|\S{1,8}\s*\[ \]\s+\**(` + idShape + `)\b)`)
)

// entry is a checkbox or a heading that stands for a task.
type entry struct {
	at               block
	id, title        string // id is empty unless the list gives one
	done             bool
	parallel, verify bool
	// listed says that it is a condition to meet, in a checklist or a checkpoint.
	listed  bool
	section *block // the heading above it, if any
	body    []block
	has     map[label]bool // in its body

	parent   *entry
	children []*entry
	files    *fileList // once they are read
}

// outline sorts the blocks of a file into tasks and the text around them.
type outline struct {
	*warnings
	title   string
	entries []*entry
	rest    []block

	section *block
	open    []*entry // that may take more blocks, the outermost first
}

func readOutline(blocks []block, w *warnings) *outline {
	o := &outline{warnings: w}
	continued := stepsContinue(blocks)
	for i, b := range blocks {
		switch {
		case b.kind == heading && continued[i] && len(o.open) > 0 && o.open[0].at.kind == heading:
			o.addText(b)
		case b.kind == heading:
			o.addHeading(&blocks[i], blocks[i+1:])
		case b.kind == item && checkbox().MatchString(b.text):
			o.addCheckbox(b)
		default:
			o.addText(b)
		}
	}
	o.nestByNumber()
	o.warnOfHidden(blocks)
	o.warnOfUnnumbered()
	return o
}

// stepsContinue reports for each block whether a step follows before another
// task or a first step does. A heading there is part of an example, and ends no task.
func stepsContinue(blocks []block) []bool {
	continued := make([]bool, len(blocks)+1)
	for i, b := range slices.Backward(blocks) {
		continued[i] = continued[i+1]
		if found := step().FindStringSubmatch(b.text); found != nil && b.isProse() {
			continued[i] = found[1] != "1"
		} else if b.kind == heading && startsTask(b) {
			continued[i] = false
		}
	}
	return continued
}

// startsTask reports whether a heading says that it is a task.
func startsTask(b block) bool {
	e, worded := newEntry(b)
	return worded || strings.HasPrefix(e.id, "T") || checkbox().MatchString(b.text)
}

// newEntry reads the line that starts a task. worded says that it has the word "Task".
func newEntry(b block) (e *entry, worded bool) {
	e = &entry{at: b}
	title := strings.ReplaceAll(b.text, "\n", " ")
	if box := checkbox().FindStringSubmatch(title); box != nil {
		e.done, title = strings.ContainsAny(box[1], "xX✓✔✅☑"), title[len(box[0]):]
	}
	title = mark().ReplaceAllStringFunc(bold().ReplaceAllString(title, "$1$2"), func(found string) string {
		verify := strings.Contains(strings.ToUpper(found), "VERIFY")
		e.verify, e.parallel = e.verify || verify, e.parallel || !verify
		return ""
	})
	e.title = strings.TrimSpace(title)
	numbered := strings.TrimLeftFunc(e.title, func(r rune) bool { return unicode.In(r, unicode.So, unicode.Mn, unicode.Zs) })
	found := numbering().FindStringSubmatch(numbered)
	if found == nil {
		return e, false
	}
	// In "404 page" and "S3 bucket" the number is a word of the title.
	rest := numbered[len(found[0]):]
	if found[1] != "" || found[3] != " " || isTaskNumber(found[2]) || strings.IndexFunc(rest, unicode.IsLower) != 0 {
		e.id, e.title = found[2], rest
	}
	return e, found[1] != ""
}

// isTaskNumber reports whether id is like T001 or 1.2, which no step has.
func isTaskNumber(id string) bool { return strings.HasPrefix(id, "T") || strings.Contains(id, ".") }

func (o *outline) innermost() *entry {
	if len(o.open) == 0 {
		return nil
	}
	return o.open[len(o.open)-1]
}

// closeUntil ends the open tasks until one holds what comes next, and returns that one.
func (o *outline) closeUntil(holds func(*entry) bool) *entry {
	for len(o.open) > 0 && !holds(o.innermost()) {
		o.open = o.open[:len(o.open)-1]
	}
	return o.innermost()
}

func (o *outline) start(e, parent *entry) {
	e.section, e.has = o.section, map[label]bool{}
	e.nestIn(parent)
	o.entries, o.open = append(o.entries, e), append(o.open, e)
}

func (e *entry) add(b block) {
	name, _ := b.label()
	e.body, e.has[name] = append(e.body, b), true
}

func (e *entry) nestIn(parent *entry) {
	if parent != nil {
		e.parent, parent.children = parent, append(parent.children, e)
	}
}

func (o *outline) addHeading(b *block, following []block) {
	parent := o.closeUntil(func(e *entry) bool { return e.at.kind == heading && e.at.level < b.level })
	e, _ := newEntry(*b)
	label, _ := cutLabel(b.text + ":")
	switch {
	case startsTask(*b), parent == nil && b.level > 1 && label == "" && namesFiles(following):
		e.done = e.done || doneHeading().MatchString(b.text)
		o.start(e, parent)
	case parent != nil:
		parent.add(*b)
	case b.level == 1 && o.title == "" && len(o.entries) == 0:
		o.title = b.text
	default:
		o.section, o.rest = b, append(o.rest, *b)
	}
}

// namesFiles reports whether blocks have a Files line before any heading or checkbox.
func namesFiles(blocks []block) bool {
	for _, b := range blocks {
		if b.kind == heading || checkbox().MatchString(b.text) {
			break
		}
		if label, _ := b.label(); label == filesLabel {
			return true
		}
	}
	return false
}

func (o *outline) addCheckbox(b block) {
	parent := o.closeUntil(func(e *entry) bool { return e.at.kind == heading || e.at.indent < b.indent })
	e, worded := newEntry(b)
	if parent != nil && !worded && !isTaskNumber(e.id) {
		parent.add(b) // a step
		return
	}
	switch box := checkbox().FindStringSubmatch(b.text); {
	case e.done:
	case strings.TrimSpace(box[1]) != "":
		o.warn(b.line, "[%s] is read as an open task: write [x] to leave it out", box[1])
	case box[2] != "":
		o.warnOnce(b.line, "tasks that a * marks as optional are in the plan: tick those that you do not want")
	}
	e.listed = e.id == "" && o.section != nil && checklist().MatchString(o.section.text) && !writing().MatchString(e.title)
	o.start(e, parent)
}

func (o *outline) addText(b block) {
	label, _ := b.label()
	owner := o.closeUntil(func(e *entry) bool {
		return e.at.kind == heading || e.at.indent < b.indent || e.at.indent == b.indent && (label != "" || b.kind == code)
	})
	switch lead := checkpoint().FindString(b.text); {
	case owner != nil:
		owner.add(b)
	case b.isProse() && lead != "" && len(o.entries) > 0 && o.entries[len(o.entries)-1].section == o.section:
		o.start(&entry{at: b, title: b.text[len(lead):], listed: true}, nil)
	default:
		if label == filesLabel || label == verifyLabel {
			o.warn(b.line, "this stands under no task, so it is only text in the plan's design")
		}
		o.rest = append(o.rest, b)
	}
}

// nestByNumber puts task 2.1 under task 2, though it is not indented.
func (o *outline) nestByNumber() {
	var above []*entry
	for _, e := range o.entries {
		for len(above) > 0 && !strings.HasPrefix(e.id, above[len(above)-1].id+".") {
			above = above[:len(above)-1]
		}
		// A task that says how to check it is whole, and 2.1 was only put in after it.
		if last := len(above) - 1; last >= 0 && e.parent == nil && !above[last].has[verifyLabel] {
			e.nestIn(above[last])
		}
		above = append(above, e)
	}
}

// warnOfUnnumbered finds checkboxes that may be no tasks, since most have a number.
func (o *outline) warnOfUnnumbered() {
	var odd []*entry
	numbered := 0
	for _, e := range o.entries {
		if e.id != "" {
			numbered++
		} else if !e.listed && !e.done && !e.verify && len(e.body) == 0 {
			odd = append(odd, e)
		}
	}
	if len(odd) < numbered {
		for _, e := range odd {
			o.warn(e.at.line, "this has no number, and is read as a task all the same")
		}
	}
}

// warnOfHidden finds what looks like a task, and was not read as one.
func (o *outline) warnOfHidden(blocks []block) {
	known := map[string]bool{}
	for _, e := range o.entries {
		known[e.id] = true
	}
	outside := map[int]bool{}
	for _, b := range o.rest {
		outside[b.line] = true
	}
	for _, b := range blocks {
		if b.unclosed {
			o.warn(b.line, "this code block is never closed, so no task in it is read")
			continue
		}
		for i, line := range strings.Split(b.source, "\n") {
			found := nearlyTask().FindStringSubmatch(line)
			if found == nil {
				continue
			}
			id, oddBullet := strings.Join(found[1:], ""), found[4] != ""
			if id != "" && known[id] || id == "" && !outside[b.line] {
				continue
			}
			if !b.isProse() {
				o.warn(b.line+i, "this is not read as a task, since it stands in a code block, a quotation or a comment")
				break
			} else if outside[b.line] || oddBullet {
				o.warn(b.line+i, "this is not read as a task: start one with `- [ ] `")
			}
		}
	}
}
