package planner

import (
	"slices"
	"strings"

	"github.com/orch/orch/internal/text"
)

const joining = `[\s,;.:*_+&]|\[ ?\]|\b(?:and|then|also|plus|first|next|finally|afterwards|as well(?: as)?|followed by|too|run)\b`

var (
	codeSpan = text.Pattern("`([^`]*)`")
	// remark is as in "a.go (new)".
	remark = text.Pattern(`\s\([^)]*\)`)
	// fileEntry ends at a separator, unless that is in code, a remark or braces.
	fileEntry = text.Pattern("((?:`[^`]*`|\\([^)]*\\)|\\{[^}]*\\}|.)*?)(?:[,;]|\\sand\\s|$)")
	// joiner is prose between two commands.
	joiner = text.Pattern(`(?i)^(?:` + joining + `)*$`)
	// filler is prose around commands that asks for no more than to run them.
	filler = text.Pattern(`(?i)^(?:` + joining + `|\b(?:both|all|must|should|still|pass(?:es)?|succeeds?|exits? 0)\b)*$`)
	// newClause ends prose after which code is a command again, and no output.
	newClause = text.Pattern(`(?i)(?:;\s*(?:then|also)?|\brun)\s*$`)
	// setsUp is a command that is only of use to those after it in the same shell.
	setsUp = text.Pattern(`^(?:cd|pushd|export|source|\.) [^&|;]*$`)
)

// spans splits a line into its prose and its `code`; prose[i] comes before
// code[i], and the last prose after all.
func spans(line string) (prose, code []string) {
	unquoted := func(span string) string { return strings.Trim(span, "`") }
	return codeSpan().Split(line, -1), text.Each(codeSpan().FindAllString(line, -1), unquoted)
}

// files returns the paths under Files or, without that, those in the title.
func (t *listedTask) files() (paths []string) {
	for _, line := range t.fields["file"] {
		if block, ok := strings.CutPrefix(line.text, blockMark); ok {
			paths = append(paths, strings.Fields(strings.TrimSuffix(block, "```"))...)
			continue
		}
		found, left := readFiles(unlisted(line.text))
		paths = append(paths, found...)
		for _, words := range left {
			t.warn(line.number, "%q is left out of Files: put each path in backticks", words)
		}
	}
	if len(t.fields["file"]) == 0 {
		paths = pathsIn(t.title)
	}
	return text.Distinct(paths)
}

// readFiles returns the paths of a line, and what else in it may have been meant as one.
func readFiles(line string) (paths, left []string) {
	for _, entry := range fileEntry().FindAllStringSubmatch(line, -1) {
		prose, code := spans(entry[1])
		switch words := strings.TrimSpace(remark().ReplaceAllString(" "+strings.Join(prose, " "), "")); {
		case len(code) > 0:
			paths, left = append(paths, code...), append(left, pathsIn(words)...)
		case words == "":
		case words == "etc." || strings.Contains(words, " ") && strings.Contains(line, "`"):
			left = append(left, words)
		default:
			paths = append(paths, words)
		}
	}
	return paths, left
}

// pathsIn returns the words of a sentence that can only be paths.
func pathsIn(sentence string) (paths []string) {
	for word := range strings.FieldsSeq(sentence) {
		word = strings.TrimRight(strings.Trim(word, "`(),;:"), ".`")
		if slash := strings.LastIndexByte(word, '/'); slash > 0 && !strings.Contains(word, "://") && (strings.Contains(word[slash:], ".") || slash == len(word)-1) {
			paths = append(paths, word)
		}
	}
	return paths
}

// commands returns what is under Verify.
func (t *listedTask) commands() (commands []string) {
	for _, line := range t.fields["verify"] {
		if block, ok := strings.CutPrefix(line.text, blockMark); ok {
			if block = strings.TrimSuffix(block, "\n```"); strings.Contains(block, "\n") {
				block = "set -e\n" + block // every line counts, not only the last
			}
			commands = append(commands, block)
			continue
		}
		found, left := readCommands(unlisted(line.text))
		commands = append(commands, found...)
		for _, words := range left {
			t.warn(line.number, "%q is left out of Verify: give each command a line of its own", words)
		}
	}
	return commands
}

// readCommands returns the commands of a line, and the stretches of it that say
// more. Of "`make a` and `make b` print `ok`", the first two spans are commands.
func readCommands(line string) (commands, left []string) {
	prose, code := spans(line)
	if len(code) == 0 {
		return []string{line}, nil
	}
	var skipped string
	leave := func(words string) {
		if !filler().MatchString(words) {
			left = append(left, strings.Trim(words, " ,;."))
		}
		skipped = ""
	}
	oneShell := false
	for i, command := range code {
		switch link := strings.TrimSpace(prose[i]); {
		case i > 0 && skipped == "" && slices.Contains([]string{"&&", "||", "|"}, link):
			commands[len(commands)-1] += " " + link + " " + command
		case i > 0 && !newClause().MatchString(link) && (skipped != "" || !joiner().MatchString(remark().ReplaceAllString(prose[i], ""))):
			skipped += prose[i] + "`" + command + "`"
		default:
			leave(skipped + newClause().ReplaceAllString(prose[i], ""))
			if oneShell {
				commands[len(commands)-1] += " && " + command
			} else {
				commands, oneShell = append(commands, command), setsUp().MatchString(command)
			}
		}
	}
	leave(skipped + prose[len(code)])
	return commands, left
}

func (t *listedTask) doneWhen() []string { return text.Each(t.texts("donewhen"), unlisted) }

// commitPrefix is "feat(api):" of the message "feat(api): add limits".
func (t *listedTask) commitPrefix() string {
	message := strings.Trim(strings.Join(t.texts("commit"), " "), "`\"' ")
	if prefix, _, ok := strings.Cut(message, ":"); ok && !strings.Contains(prefix, " ") {
		return prefix + ":"
	}
	return ""
}

func (t *listedTask) texts(label string) []string {
	return text.Each(t.fields[label], func(line listedLine) string { return line.text })
}

// leaveOut warns that the lines under these labels do not reach the plan.
func (t *listedTask) leaveOut(why string, labels ...string) {
	for _, label := range labels {
		for _, line := range t.fields[label] {
			t.warn(line.number, "this is left out: %s", why)
		}
	}
}
