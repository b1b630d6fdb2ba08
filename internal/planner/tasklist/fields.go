package tasklist

import (
	"strings"

	"github.com/orch/orch/internal/text"
)

// label names a part of a task, as in "Files: a.go".
type label string

const (
	doLabel       label = "do"
	filesLabel    label = "files"
	doneWhenLabel label = "done when"
	criteriaLabel label = "acceptance criteria"
	verifyLabel   label = "verify"
	commitLabel   label = "commit"
	dependsLabel  label = "depends on"
	statusLabel   label = "status"
	runLabel      label = "run"
	expectedLabel label = "expected"
)

// labels has each spelling in lower case, without spaces.
var labels = map[string]label{
	"do": doLabel, "donewhen": doneWhenLabel, "commit": commitLabel, "status": statusLabel, "run": runLabel, "expected": expectedLabel,
	"file": filesLabel, "files": filesLabel, "file(s)": filesLabel, "filestocreate": filesLabel, "filestomodify": filesLabel, "filestochange": filesLabel,
	"acceptance": criteriaLabel, "acceptancecriteria": criteriaLabel,
	"verify": verifyLabel, "verification": verifyLabel, "validation": verifyLabel,
	"depends": dependsLabel, "dependson": dependsLabel, "dependency": dependsLabel, "dependencies": dependsLabel, "blockedby": dependsLabel,
}

var (
	labelled = text.Pattern(`^[*_]*([A-Za-z][A-Za-z ()_-]{0,22}?)[*_]*\s*[:：](?:\*\*|__|[*_]\s)?\s*`)
	step     = text.Pattern(`^(?:\[.?\]\s*)?[*_]*Step (\d+)`)
	unspaced = strings.NewReplacer(" ", "", "_", "", "-", "")
)

// cutLabel splits off a label that has a meaning. Without one it returns all of words.
func cutLabel(words string) (label, string) {
	if found := labelled().FindStringSubmatch(words); found != nil {
		if known, ok := labels[unspaced.Replace(strings.ToLower(found[1]))]; ok {
			return known, words[len(found[0]):]
		}
	}
	return "", words
}

func (b block) label() (label, string) {
	switch b.kind {
	case paragraph, item:
		return cutLabel(b.text)
	case heading:
		if found, rest := cutLabel(strings.TrimSuffix(b.text, ":") + ":"); rest == "" {
			return found, ""
		}
	}
	return "", b.text
}

// field is a label with what stands under it, or one block that has none.
type field struct {
	label label
	// blocks are as written, and values the same without the label.
	blocks, values []block
	// inStep says that it speaks of one step, and not of the finished task.
	inStep bool
}

func fieldsOf(body []block) (fields []field) {
	inStep := false
	for _, b := range body {
		name, rest := b.label()
		if last := len(fields) - 1; last >= 0 && fields[last].takes(b, name) {
			fields[last].blocks, fields[last].values = append(fields[last].blocks, b), append(fields[last].values, b)
			continue
		}
		inStep = inStep || b.kind != code && step().MatchString(b.text)
		f := field{label: name, blocks: []block{b}, inStep: inStep}
		if value := b; rest != "" {
			value.text = rest
			f.values = []block{value}
		}
		fields = append(fields, f)
	}
	return fields
}

// takes reports whether b, which has the given label, is more of f.
func (f *field) takes(b block, name label) bool {
	first, last := f.blocks[0], f.blocks[len(f.blocks)-1]
	bare := len(f.values) < len(f.blocks) // nothing follows the label on its line
	switch {
	case f.label == "" || b.kind == heading || b.kind == unseen || step().MatchString(b.text):
		return false
	case name != "":
		return f.label == doLabel && b.indent > first.indent && name != filesLabel
	case b.indent > first.indent:
		return true
	case b.kind == item:
		isStep := f.label == filesLabel && checkbox().MatchString(b.text)
		return bare && first.kind != item && last.kind != code && !isStep
	}
	return bare && len(f.values) == 0 && (b.kind == code || !startsBlock(b.text))
}

// texts returns each value of f on one line, or as a code block.
func (f *field) texts() []string {
	return text.NonEmpty(text.Each(f.values, func(b block) string {
		if !b.isProse() {
			return written([]block{b})
		}
		return strings.ReplaceAll(checkbox().ReplaceAllString(b.text, ""), "\n", " ")
	})...)
}
