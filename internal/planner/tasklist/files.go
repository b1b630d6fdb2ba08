package tasklist

import (
	"strings"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

var (
	// action is as in "Create: a.go".
	action  = text.Pattern(`^[*_]*([A-Za-z][A-Za-z /-]+)(?:\([^)]*\))?[*_]*:[*_]*(?:\s+|$)`)
	reading = text.Pattern(`(?i)^(?:read|inspect|ref|see|review|check|verify|keep|leave|do not|unchanged|no change|candidate)`)
	// remark is as in "a.go (new)" and "a.go - the parser".
	remark = text.Pattern("(?:^|\\s)\\((?:`[^`]*`|\\([^()]*\\)|[^()`])*\\)(?:\\.|\\B)|\\s(?:[-–—#]|--)\\s.*")
	// fileEntry ends at a separator, unless that is in code or braces.
	fileEntry = text.Pattern("((?:`[^`]*`|\\{[^{}]*\\}|.)*?)(?:[,;、，\n]|\\s(?:and|\\+|->|→)\\s|$)")
	noFile    = text.Pattern(`(?i)^[\s*_(]*(?:(?:none|n/a|no (?:new |code |source )?(?:files?|changes?)|nothing)(?:$|[\s.,;:)*_])|[-–—]$|无|なし)`)
	// gitAdd fits the command by which a step stages its files.
	gitAdd = text.Pattern("\\bgit add ([^\n`&;|#]+)")
	vague  = text.Pattern(`(?i)^(?:tbd|todo|various|multiple|all|any|several|varies|same|etc|unknown|\.*|\?+)\.?$`)
)

// fileList is what the Files lines of a task say.
type fileList struct {
	patterns []string
	// none says that they are "None".
	none bool
}

// read takes one Files field, and reports whether that has more to say than its paths.
func (l *fileList) read(r *reader, f field) (saysMore bool) {
	for _, b := range f.values {
		words := b.text
		if found := action().FindStringSubmatch(words); found != nil {
			words, saysMore = words[len(found[0]):], true
			if reading().MatchString(found[1]) {
				continue
			}
		}
		if noFile().MatchString(words) {
			l.none = true
			continue
		}
		plain := remark().ReplaceAllString(words, "")
		saysMore = saysMore || plain != words
		for _, entry := range fileEntry().FindAllStringSubmatch(plain, -1) {
			exact := l.readEntry(r, b.line, strings.TrimSpace(entry[1]))
			saysMore = saysMore || !exact
		}
	}
	return saysMore
}

// readEntry takes the words between two commas, and reports whether they are just a path.
func (l *fileList) readEntry(r *reader, line int, entry string) (exact bool) {
	prose, code := spans(entry)
	name, alone := entry, !strings.ContainsAny(entry, " `")
	if len(code) == 1 && strings.Trim(prose[0]+prose[1], " .*") == "" {
		name, alone = code[0], true
	}
	if entry == "" {
		return true
	}
	if alone && len(name) <= scope.MaxLength && !vague().MatchString(name) && !strings.HasPrefix(name, "-") && !strings.Contains(name, "](") && !strings.Contains(name, "()") {
		for _, pattern := range text.NonEmpty(r.pattern(line, tidy(name))) {
			l.patterns = append(l.patterns, r.existing(pattern))
		}
		return !place().MatchString(name)
	}
	found := r.pathsIn([]block{{line: line, text: entry}})
	if l.patterns = append(l.patterns, found...); len(found) == 0 {
		r.warn(line, "%q under Files is no path, so it is not in the scope", text.Clip(entry, 60))
	}
	return false
}

// staged returns the files that the task's steps give to `git add`. It leaves out
// directories and wildcards, which say less than the task's Files do.
func (r *reader) staged(steps []block) (patterns []string) {
	for _, b := range steps {
		for _, command := range gitAdd().FindAllStringSubmatch(b.text, -1) {
			for name := range strings.FieldsSeq(command[1]) {
				if top, _, _ := strings.Cut(name, "/"); r.exists[top] && anyExtension().MatchString(name) && !strings.ContainsAny(name, `*?<>$"'`) {
					patterns = append(patterns, r.pattern(b.line, name))
				}
			}
		}
	}
	return text.NonEmpty(patterns...)
}

// existing returns the tracked file that name is the end of, if there is just one, and else name.
func (r *reader) existing(name string) string {
	if places := r.locate(name, false); len(places) == 1 && r.exists[places[0]] {
		return places[0]
	}
	return name
}
