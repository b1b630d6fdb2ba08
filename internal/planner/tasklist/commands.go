package tasklist

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orch/orch/internal/text"
)

const (
	maxCommand = 8 << 10 // the shell's parser recurses as deep as a command nests
	joining    = `[\s,;.:*_+&]|\[ ?\]|\b(?:and|then|also|plus|first|next|finally|afterwards|as well(?: as)?|followed by|too|run)\b`
)

var (
	// joiner is prose between two commands.
	joiner = text.Pattern(`(?i)^(?:` + joining + `)*$`)
	// filler is prose around commands that asks for no more than to run them.
	filler = text.Pattern(`(?i)^(?:` + joining + `|\b(?:both|all|must|should|still|pass(?:es)?|succeeds?|exits? 0)\b)*$`)
	// leadsIn ends prose after which code is a command, and no output.
	leadsIn = text.Pattern(`(?i)(?:;\s*(?:then|also)?|\b(?:run|running|execute)|运行|执行)\s*$`)
	// leadsInFirst is as leadsIn, for the first code of a sentence.
	leadsInFirst = text.Pattern(`(?i)(?:[:：(—–]|\s-|\b(?:with|via|using|verify|ensure|confirm|that))\s*$`)
	// setsUp is a command that is only of use to those after it in the same shell.
	setsUp = text.Pattern(`^(?:cd|pushd|export|source|\.) [^&|;]*$`)

	// failure fits prose by which a command exits with an error when all is well.
	failure = text.Pattern(`(?i)\b(?:fail\w*|red|errors?|rejects?|refuses?|non-?zero|(?:exits?|code|status|be)(?: with)? [1-9]|(?:not|n't) (?:pass|compile|build|succeed))\b|失败|失敗`)
	// absence does so too, if the command is a search.
	absence = text.Pattern(`(?i)\b(?:not|no|nothing|none|empty|zero|0|gone|only)\b|n't`)
	search  = text.Pattern(`\b(?:grep|rg|ls|which)\b`)
	// success fits what has those words, and means the opposite.
	success = text.Pattern(`(?i)\b(?:no|without|zero|0|(?:fix|resolve)(?: any| all)?)(?: [\w-]+){0,3} (?:errors?|fail\w+)\b|\bexit(?:s|ed)?(?: with)?(?: code| status)? 0\b`)
	passes  = text.Pattern(`(?i)\bpass|\bgreen\b|\bsucce|\bexits? 0`)

	program = text.Pattern(`^(?:\.{0,2}/.*|\[|true|false|test|cd|export|source|\.|env|timeout|echo|printf|cat|ls|find|grep|rg|diff|cmp|wc|head|tail|sed|awk|jq|yq|curl|git|gh|(?:ba|z)?sh|bats|shellcheck|` +
		`c?make|ctest|just|task|bazel|ninja|npm|npx|pnpm|yarn|bunx?|deno|node|tsc|eslint|prettier|biome|vitest|jest|playwright|python[\d.]*|pytest|uvx?|poetry|tox|ruff|mypy|pyright|black|flake8|pylint|` +
		`go|gofmt|golangci-lint|cargo|swift|swiftlint|xcodebuild|mvn|gradle|dotnet|bundle|rake|rspec|rails|ruby|php|phpunit|composer|mix|flutter|dart|forge|zig|docker|docker-compose|terraform|helm|openspec|pre-commit)$`)
	programName = text.Pattern(`^[a-z][\w+-]*$|^[\w.-]+(?:/[\w.-]+)*/[\w-]+(?:\.(?:sh|py|bash))?$`)
	// proseWord is no argument of a command.
	proseWord = text.Pattern(`^(?:the|an?|that|to|sure|and|or|is|are|it|its|in|on|of|for|with|should|must|pass(?:es)?|succeeds|works|shows|prints|returns|fails|manually)$|[^\x00-\x7f]|[a-z][.,]$`)
	// noCheck fits a command that publishes, never ends, or has a blank to fill in.
	noCheck = text.Pattern(`\bgit (?:push|commit|add|checkout|switch|rebase|merge|reset|stash|tag)(?: |$)|\bgh (?:pr|run|release|issue|workflow) |\b(?:npm|pnpm|yarn|bun|cargo|make)(?: run)? (?:dev|start|serve|preview|publish|deploy|watch)(?: |$)|` +
		` --watch(?: |$)|\bsudo |\bdocker[ -]compose up(?: --build)?$|(?:^|[ =/])<[a-zA-Z][\w -]*>| \.\.\.(?: |$)`)
	// alwaysPasses fits the end of a command that hides its exit code.
	alwaysPasses = text.Pattern(`(?:^echo|\|\| *(?:echo|true)|; *echo|[^|]\| *wc)\b[^&|;)\n]*$`)
	// shortened is the end of a command that cuts its output, and with it drops its exit code.
	shortened = text.Pattern(`(?m)(?: 2>&1)? \| (?:tail|head)(?: -n)?(?: -?\d+)?( &&|$)`)
	// needsBash fits what /bin/sh, which runs the checks, may not know.
	needsBash   = text.Pattern(`(?m) <\(| \$'| <<<| &>|(?:^|[;&|!] )(?:\[\[|time|source|pushd) `)
	needsServer = text.Pattern(`\b(?:curl|wget) [^|;]*(?:localhost|127\.0\.0\.1)`)
	expectation = text.Pattern(`(?m)(?:^|\s)#.*`)
)

// certainty is how sure the text around it makes it that some words are a command.
type certainty int

const (
	inSentence certainty = iota // code among prose
	unquoted                    // a whole line, not in backticks
	quoted                      // a whole line in backticks, or a code block
)

// isCommand reports whether words are a shell command, and no sentence, path or piece of code.
func isCommand(words string, how certainty) bool {
	if len(words) > maxCommand {
		return false
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(words), "")
	if err != nil {
		return false
	}
	var calls [][]string
	syntax.Walk(script, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CallExpr:
			if len(n.Args) > 0 {
				calls = append(calls, text.Each(n.Args, (*syntax.Word).Lit))
			}
		case *syntax.TestClause, *syntax.DeclClause:
			calls = append(calls, []string{"test"})
		}
		return true
	})
	if len(calls) == 0 {
		return false
	}
	name, args := calls[0][0], calls[0][1:]
	if how == unquoted && slices.ContainsFunc(slices.Concat(calls...), func(arg string) bool { return len(arg) > 1 && proseWord().MatchString(arg) }) {
		return false
	}
	hasOption := slices.ContainsFunc(args, func(arg string) bool { return len(arg) > 1 && arg[0] == '-' })
	if how == inSentence && len(args) == 0 && (strings.HasPrefix(name, "/") || otherFile().MatchString(name)) {
		return false
	}
	return program().MatchString(name) || programName().MatchString(name) && (how == quoted || hasOption || how == unquoted && strings.Contains(name, "/"))
}

// expectsFailure reports whether prose may mean that command is to exit with an error.
func expectsFailure(prose, command string) bool {
	prose = success().ReplaceAllString(prose, "")
	return failure().MatchString(prose) || absence().MatchString(prose) && search().MatchString(command)
}

// commandsOf returns the commands of a block that must exit with 0, and whether they are all that it asks.
func (r *reader) commandsOf(b block) (commands []string, whole bool) {
	prose, code := spans(b.text)
	switch {
	case !b.isProse():
		commands, whole = script(b), true
	case len(code) == 0:
		commands, whole = strings.Split(b.text, "\n"), true
		if slices.ContainsFunc(commands, func(line string) bool { return !isCommand(line, unquoted) }) {
			return nil, false
		}
	default:
		commands, whole = sentenceCommands(prose, code)
		if len(commands) > 0 && expectsFailure(strings.Join(prose, " "), strings.Join(commands, " ")) {
			r.warn(b.line, "%q is not run as a check, since it may be meant to fail", text.Clip(commands[0], 60))
			return nil, false
		}
	}
	checks := text.NonEmpty(text.Each(commands, func(command string) string { return r.asCheck(b.line, command) })...)
	return checks, whole && len(checks) > 0 && len(checks) == len(commands)
}

// script returns a code block as one command, if it is a shell's.
func script(b block) []string {
	shell := b.kind == code && slices.Contains([]string{"", "sh", "bash", "shell", "zsh"}, b.language)
	if !shell || !isCommand(b.text, quoted) || expectsFailure(strings.Join(expectation().FindAllString(b.text, -1), " "), b.text) {
		return nil
	}
	if strings.Contains(b.text, "\n") {
		return []string{"set -e\n" + b.text} // every line counts, not only the last
	}
	return []string{b.text}
}

// sentenceCommands picks the commands among code. Of "`make a` and `make b` print `ok`", they are the first two.
func sentenceCommands(prose, code []string) (commands []string, whole bool) {
	how := inSentence
	if whole = filler().MatchString(strings.ReplaceAll(strings.Join(prose, " "), "|", " ")); whole {
		how = quoted
	}
	follows, oneShell := false, false // follows: the code before was a command
	for i, command := range code {
		link := strings.TrimSpace(remark().ReplaceAllString(prose[i], ""))
		expected := leadsIn().MatchString(link) || (i == 0 || follows) && joiner().MatchString(link) || len(commands) == 0 && leadsInFirst().MatchString(link)
		switch {
		case follows && slices.Contains([]string{"&&", "||", "|"}, link):
			commands[len(commands)-1] += " " + link + " " + command
		case !expected || !isCommand(command, how):
			follows, whole = false, false
		case oneShell:
			commands[len(commands)-1], follows = commands[len(commands)-1]+" && "+command, true
		default:
			commands, follows, oneShell = append(commands, command), true, setsUp().MatchString(command)
		}
	}
	return commands, whole
}

// asCheck returns a command as it runs in a worker's worktree, or "" with a warning if it must not.
func (r *reader) asCheck(line int, command string) string {
	if noCheck().MatchString(command) {
		r.warn(line, "%q is not run as a check, since it publishes, never ends or has a blank in it", text.Clip(command, 60))
		return ""
	}
	if needsServer().MatchString(command) && !strings.Contains(command, " & ") {
		r.warn(line, "%q is not run as a check, since nothing starts the server that it asks", text.Clip(command, 60))
		return ""
	}
	if whole := shortened().ReplaceAllString(command, "$1"); whole != command {
		r.warnOnce(line, "`| tail` and `| head` are taken off the end of checks, since they hide the exit code")
		command = whole
	}
	if alwaysPasses().MatchString(command) {
		r.warn(line, "%q is not run as a check, since it exits with 0 whatever it finds", text.Clip(command, 60))
		return ""
	}
	// A path into somebody's checkout would check that, and not the work.
	command = strings.TrimPrefix(strings.ReplaceAll(command, r.root+"/", "./"), "cd "+r.root+" && ")
	local, elsewhere := command, strings.Contains(command, r.root)
	for _, at := range slices.Backward(home().FindAllStringIndex(command, -1)) {
		if at[0] > 0 && !strings.ContainsAny(command[at[0]-1:at[0]], " \n\"'=<>") {
			continue
		}
		inside, ok := r.relative(command[at[0]:at[1]])
		elsewhere = elsewhere || !ok || strings.Contains(command[:max(0, at[0]-len("cd "))], "cd ")
		local = local[:at[0]] + "./" + inside + local[at[1]:]
	}
	if elsewhere {
		r.warn(line, "%q is not run as a check, since it names a path outside the worktree", text.Clip(command, 60))
		return ""
	}
	local = strings.Replace(strings.TrimPrefix(local, "cd ./ && "), "set -e\ncd ./\n", "set -e\n", 1)
	if needsBash().MatchString(local) {
		return "bash -c " + text.Quote(local)
	}
	return local
}

// passingRuns returns the commands of the steps that are expected to pass.
func (r *reader) passingRuns(fields []field) (commands []string) {
	stepTitle := ""
	for i, f := range fields {
		if step().MatchString(f.blocks[0].text) {
			stepTitle = f.blocks[0].text
		}
		var outcome string
		switch next := fields[min(i+1, len(fields)-1)]; {
		case next.label == expectedLabel && (f.label == runLabel || f.blocks[0].kind == code):
			outcome = proseOf(strings.Join(next.texts(), " "))
		case f.label == runLabel:
			outcome = stepTitle
		}
		for _, b := range f.values {
			if passes().MatchString(outcome) && !expectsFailure(outcome, b.text) {
				found, _ := r.commandsOf(b)
				commands = append(commands, found...)
			}
		}
	}
	return commands
}
