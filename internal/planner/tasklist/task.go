package tasklist

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

const tags = `^(?:\[[^\]]*\]\s*|V[A-Z]\s+)*` // as in "[US1]"

var (
	// checking fits the title of a task that looks at what is there.
	checking = text.Pattern(`(?i)` + tags + `(?:(?:verify|confirm|check that|smoke.test|check (?:the )?logs|manual(?:ly)? (?:test|verif|check|qa|smoke)\w*|(?:\w+ ){0,2}(?:checkpoint|verification))\b|` +
		`ensure\b.*\b(?:pass(?:es)?|covered)\b|(?:re-?run|run|validate)\b.*(?:\b(?:tests|suite|pass(?:es)?|quickstart|validat\w+|lint\w*|type.?check|checks?|builds?|compil\w+|end-to-end)|\b(?:py|vi|c|unit)?test\b|--noEmit)|验证|確認)`)
	mending     = text.Pattern(`(?i)(?:^|[,;:—–→(-]|\b(?:and|then|to))\s*(?:` + writeVerbs + `|address|resolve|adjust|record|generate|regenerate|install|format|clean)\b(?:[^-]|$)|\b(?:fix|resolve) (?:any|all)\b|--fix|--write|修复`)
	writing     = text.Pattern(`(?i)^(?:\[.?\]\s*)?[*_]*(?:Step \d+[:.][*_]*\s*)?(?:create|write|modify|update|edit|delete)\b`)
	publishing  = text.Pattern(`(?i)` + tags + `(?:(?:create|open|submit|update|create/update) (?:a |the )?(?:pr|pull request)\b|push (?:the )?(?:branch|changes|and|to)\b|commit (?:all|the changes|changes|and push)\b|merge (?:the )?(?:pr|pull request)\b|merge (?:in)?to (?:main|master)\b|pr (?:is )?(?:opened|created)\b|final commit\b|branch off\b|create (?:a |the )?(?:\w+ )?branch(?: from| off|$)|rebase\b)`)
	running     = text.Pattern(`(?i)` + tags + `(?:re-?)?run\b|\brun ` + "`")
	forge       = text.Pattern(`\bgh (?:pr|run) `)
	addsTests   = text.Pattern(`(?i)` + tags + `(?:write|add) (?:[\w-]+ ){0,2}tests?\b`)
	testPath    = text.Pattern(`(?i)test|spec|e2e|\.bats$|\.rs$|/$`)
	preparing   = text.Pattern(`(?i)(?:^|[.:] )[*_]*(?:load|start|launch|stop|kill|create|write|generate|save)\b`)
	struck      = text.Pattern(`^~~.*~~`)
	doneStatus  = text.Pattern(`(?i)^\W*(?:done|completed?)\b`)
	commitFlag  = text.Pattern(`git commit -a?m (?:"\$\(cat <<\S+\n)?["']?(.*)`)
	commitStart = text.Pattern("^[`\"' ]*([^\\s:`]+:)")
)

// isHeading reports whether e only gathers the tasks under it. It has work of
// its own if it names files, or has steps for which those tasks add the tests.
func (e *entry) isHeading() bool {
	if len(e.children) == 0 {
		return false
	}
	return e.at.kind == heading || !e.has[filesLabel] && (len(e.body) == 0 || !addsTests().MatchString(e.children[0].title))
}

// isDone reports whether e is ticked. A heading has no box, so its steps and its status count.
func (e *entry) isDone() bool {
	if e.done || e.at.kind != heading {
		return e.done
	}
	steps, ticked := 0, 0
	for _, b := range e.body {
		if name, status := b.label(); name == statusLabel && doneStatus().MatchString(status) {
			return true
		}
		if b.kind == item && checkbox().MatchString(b.text) {
			steps++
			if step, _ := newEntry(b); step.done {
				ticked++
			}
		}
	}
	return steps > 0 && ticked == steps
}

// draft is a task while its fields are read.
type draft struct {
	Task
	files fileList
	// told is what stays in the goal, and sentences the prose in which paths may stand.
	told, sentences []block
}

// task reads e. It returns nil, with a warning, if that is nothing for a worker to do.
func (r *reader) task(e *entry) *Task {
	title := block{line: e.at.line, text: e.title}
	if why := r.whyLeftOut(e, title); why != "" {
		r.warn(e.at.line, "this task is left out: %s", why)
		return nil
	}
	d := &draft{Task: Task{Line: e.at.line, Parallel: e.parallel, Checkpoint: e.at.kind == paragraph}, sentences: []block{title}}
	if e.section != nil {
		d.Section = e.section.line
	}
	fields := fieldsOf(e.body)
	for _, f := range fields {
		d.read(r, f)
	}
	d.Commands = text.Distinct(d.Commands, r.passingRuns(fields))
	d.Files = d.scope(r, e)

	looks := e.verify || checking().MatchString(e.title) || d.files.none && len(d.Files) == 0
	// What a task runs, it does not write, and what it then mends may be anywhere.
	readsOnly := looks && (running().MatchString(e.title) || !d.mends(e.title) && len(r.mentions(title)) == 0)
	if len(d.files.patterns) == 0 && (e.verify || e.listed || readsOnly) {
		d.Files = nil
	}
	d.Check = len(d.Files) == 0 && (e.listed || e.verify || looks && !d.mends(e.title))
	d.MayChangeNothing = looks && !d.Check
	instruction := text.Join("\n\n", e.title, strings.TrimSpace(unlabelled(written(d.told))))
	d.Goal = text.Join("\n\n", cmp.Or(instruction, "Task "+e.id), text.After("Part of: ", e.context()))
	if e.listed {
		d.Criteria = slices.Insert(d.Criteria, 0, instruction)
	} else if looks {
		d.addChecks(r, title, instruction)
	}
	return &d.Task
}

func (r *reader) whyLeftOut(e *entry, title block) string {
	asksGitHub := slices.ContainsFunc(e.body, func(b block) bool {
		name, value := b.label()
		return name == verifyLabel && forge().MatchString(value)
	})
	// "Create a PR template in .github/" says where it writes.
	publishes := publishing().MatchString(e.title) && !slices.ContainsFunc(r.mentions(title), func(m mention) bool { return m.pointed })
	switch {
	case struck().MatchString(e.title):
		return "it is struck out"
	case (asksGitHub || publishes) && !e.listed && len(r.filesOf(e)) == 0:
		return "orch makes the branches and commits, and with `land: pr` the pull request"
	}
	return ""
}

func (d *draft) read(r *reader, f field) {
	if f.inStep && f.label != filesLabel {
		f.label = ""
	}
	switch f.label {
	case filesLabel:
		if saysMore := d.files.read(r, f); saysMore {
			d.told = append(d.told, f.blocks...)
		}
	case doneWhenLabel:
		d.DoneWhen = append(d.DoneWhen, f.texts()...)
	case criteriaLabel:
		d.Criteria = append(d.Criteria, f.texts()...)
	case commitLabel:
		d.setCommit(strings.Join(f.texts(), " "))
		if len(f.values) > 1 || len(f.values) == 1 && strings.Contains(f.values[0].text, "\n") {
			d.told = append(d.told, f.blocks...)
		}
	case verifyLabel:
		d.readVerify(r, f)
	default:
		d.told = append(d.told, f.blocks...)
		for _, b := range f.blocks {
			if found := commitFlag().FindStringSubmatch(b.text); found != nil {
				d.setCommit(found[1])
			}
			if name, _ := b.label(); b.kind != code && name != runLabel && name != expectedLabel && !strings.HasPrefix(b.text, "_") {
				d.sentences = append(d.sentences, b)
			}
		}
	}
}

func (d *draft) readVerify(r *reader, f field) {
	for _, b := range f.values {
		commands, whole := r.commandsOf(b)
		d.Commands = append(d.Commands, commands...)
		if !whole {
			d.Criteria = append(d.Criteria, (&field{values: []block{b}}).texts()...)
		}
		if writing().MatchString(b.text) { // as in "Write a test in a_test.go"
			d.sentences = append(d.sentences, b)
		}
	}
}

// setCommit keeps "feat(api):" of the message "feat(api): add limits".
func (d *draft) setCommit(message string) {
	if found := commitStart().FindStringSubmatch(message); found != nil {
		d.CommitPrefix = found[1]
	}
}

// scope returns what the task's Files name or, without those, its sentences or the heading above it.
func (d *draft) scope(r *reader, e *entry) []string {
	if !e.has[filesLabel] {
		found := r.pathsIn(d.sentences)
		if addsTests().MatchString(e.title) && !slices.ContainsFunc(found, testPath().MatchString) {
			found = nil // they are what is tested
		}
		if len(found) > 0 || e.parent == nil || !e.parent.isHeading() {
			return found
		}
		inherited := r.filesOf(e.parent)
		r.paths += len(inherited)
		return inherited
	}
	patterns := text.Distinct(d.files.patterns)
	if len(patterns) > 0 {
		patterns = text.Distinct(patterns, r.staged(d.told))
	}
	if allowed, err := scope.New(patterns, nil); err == nil && len(patterns) > 0 {
		for _, b := range d.sentences {
			if name := r.writtenBy(b); name != "" && !allowed.Allows(name) {
				r.warn(b.line, "this may need to write %s, which is not under the task's Files", name)
			}
		}
	}
	return patterns
}

// filesOf returns the patterns under the Files of e.
func (r *reader) filesOf(e *entry) []string {
	if e.files == nil {
		e.files = &fileList{}
		for _, f := range fieldsOf(e.body) {
			if f.label == filesLabel {
				e.files.read(r, f)
			}
		}
	}
	return e.files.patterns
}

// writtenBy returns the file that a sentence such as "Create a/b.go" says to write, if any.
func (r *reader) writtenBy(b block) string {
	if !writing().MatchString(b.text) {
		return ""
	}
	found := r.mentions(b)
	if len(found) == 0 || found[0].read {
		return ""
	}
	name, _ := r.relative(found[0].path)
	if top, _, nested := strings.Cut(name, "/"); !nested || !r.exists[top] || !anyExtension().MatchString(name) {
		return ""
	}
	return name
}

func (d *draft) mends(title string) bool {
	return mending().MatchString(title) || slices.ContainsFunc(d.sentences, func(b block) bool { return writing().MatchString(b.text) })
}

// addChecks takes the commands from the title of a task that looks at work, and keeps its words as a criterion.
func (d *draft) addChecks(r *reader, title block, instruction string) {
	whole := len(d.Commands) > 0
	if !whole && strings.Contains(title.text, "`") {
		d.Commands, whole = r.commandsOf(title)
	}
	if !d.Check {
		return
	}
	prepares := slices.ContainsFunc(d.sentences, func(b block) bool {
		_, words := b.label()
		return preparing().MatchString(words)
	})
	if prepares && len(d.Commands) > 0 {
		r.warn(d.Line, "the commands of this task are left to an agent, since they need its steps first")
		d.Criteria = append(d.Criteria, text.Each(d.Commands, func(command string) string { return "Then this passes: " + command })...)
		d.Commands, whole = nil, false
	}
	if !whole || len(d.told) > 0 {
		d.Criteria = slices.Insert(d.Criteria, 0, text.NonEmpty(instruction)...)
	}
}

var doLine = text.Pattern(`(?i)\A(?:[-*+]\s+)?[*_]*do[*_]*\s*:(?:\*\*|__|[*_]\s)?[ \t]*((?:.*\n?)(?:[ \t].*\n?)*)`)

// unlabelled takes the label "Do" from the start of a text, and the indentation from its lines.
func unlabelled(body string) string {
	found := doLine().FindStringSubmatch(body)
	if found == nil {
		return body
	}
	first, rest, _ := strings.Cut(found[1], "\n")
	return text.Join("\n", first, written([]block{{source: rest, indent: indentOf(rest)}}), body[len(found[0]):])
}

// context names the heading and the tasks that e stands under.
func (e *entry) context() string {
	const maxLength = 200
	var names []string
	for above := e.parent; above != nil && len(names) < 3; above = above.parent {
		names = append(names, text.Join(" ", above.id, above.title))
	}
	if e.section != nil {
		names = append(names, e.section.text)
	}
	slices.Reverse(names)
	return strings.Join(text.Each(names, func(name string) string { return text.Clip(name[:min(len(name), 4*maxLength)], maxLength) }), " > ")
}
