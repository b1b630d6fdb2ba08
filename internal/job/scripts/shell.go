package scripts

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown stands in a word for an expansion whose value only a run would show.
const unknown = "\x00"

// maxWord bounds what variables can make of a word.
const maxWord = 4096

// shell follows the commands of a shell script, as far as it can be parsed.
func (f *finder) shell(source string, dirs []string) {
	vars := map[string]string{}
	follow := func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				vars[node.Name.Value] = spell(node.Value.Parts, vars)
			}
		case *syntax.Stmt:
			args := arguments(node, vars)
			if len(args) > 1 && (args[0] == "cd" || args[0] == "pushd") {
				dirs = enter(args[len(args)-1], dirs)
			} else {
				f.command(args, dirs)
			}
		}
		return true
	}
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(source)) {
		if err != nil {
			return
		}
		syntax.Walk(statement, follow)
	}
}

// enter adds the directory that word names. The others stay, as a cd may be
// undone, or be in a branch that is not taken.
func enter(word string, dirs []string) []string {
	const maxDirs = 256
	if len(dirs) > maxDirs {
		return with(dirs, resolve(word, []string{"."})...)
	}
	return with(dirs, resolve(word, dirs)...)
}

// arguments returns the words of a simple command, and then the file that it reads as input.
func arguments(statement *syntax.Stmt, vars map[string]string) []string {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	var args []string
	for _, word := range call.Args {
		text := spell(word.Parts, vars)
		if _, unquoted := word.Parts[0].(*syntax.ParamExp); unquoted {
			args = append(args, strings.Fields(text)...)
		} else {
			args = append(args, text)
		}
	}
	for _, redirect := range statement.Redirs {
		if redirect.Op == syntax.RdrIn && len(args) == 1 {
			args = append(args, spell(redirect.Word.Parts, vars))
		}
	}
	return args
}

func spell(parts []syntax.WordPart, vars map[string]string) string {
	var text strings.Builder
	for _, part := range parts {
		value := unknown
		switch part := part.(type) {
		case *syntax.Lit:
			value = strings.ReplaceAll(part.Value, `\ `, " ")
		case *syntax.SglQuoted:
			value = part.Value
		case *syntax.DblQuoted:
			value = spell(part.Parts, vars)
		case *syntax.ParamExp:
			if part.Param == nil {
				break
			}
			if known, ok := vars[part.Param.Value]; ok && len(known) < maxWord {
				value = known
			} else if part.Exp != nil && part.Exp.Op == syntax.DefaultUnsetOrNull && part.Exp.Word != nil {
				value = spell(part.Exp.Word.Parts, vars)
			}
		}
		text.WriteString(value)
	}
	return text.String()
}

// command follows one simple command.
func (f *finder) command(args, dirs []string) {
	if len(args) == 0 || !f.visit(slices.Concat(args, []string{unknown}, dirs)...) {
		return
	}
	if strings.Contains(args[0], "/") {
		f.script(args[0], dirs, false)
	}
	program, args := strings.TrimRight(path.Base(args[0]), "0123456789."), args[1:]
	switch program {
	case "", "source", "sh", "bash", "dash", "ksh", "zsh": // "" is what is left of "."
		f.startShell(args, dirs)
	case "python", "node", "ruby", "perl", "php", "lua", "tsx", "ts-node", "deno", "pwsh", "Rscript":
		f.interpret(args, dirs)
	case "go":
		if len(args) > 0 && args[0] == "run" {
			f.interpret(args[1:], dirs)
		}
	case "make", "gmake":
		f.make(args, dirs, "GNUmakefile", "makefile", "Makefile")
	case "just":
		f.make(args, dirs, "justfile", "Justfile", ".justfile")
	case "npm", "pnpm", "yarn", "bun", "turbo", "lerna", "npm-run-all", "run-s", "run-p":
		f.packageScripts(program, args, dirs)
	case "env", "exec", "command", "eval", "time", "timeout", "nice", "nohup", "xvfb-run", "cross-env", "npx", "uv", "poetry", "pipenv", "bundle", unknown:
		// These run the command that follows their options.
		if i := slices.IndexFunc(args, startsCommand); i >= 0 {
			f.command(args[i:], dirs)
			f.script(args[i], dirs, false) // as in uv run check.py
		}
	}
	for _, dir := range dirs {
		f.openFirst(dir, taskFiles[program])
	}
}

// taskFiles has the files from which each task runner takes its commands, in the order that it tries them.
var taskFiles = map[string][]string{
	"tox":  {"tox.ini", "tox.toml"},
	"nox":  {"noxfile.py"},
	"rake": {"rakefile", "Rakefile"},
	"task": {"Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml"},
}

// startsCommand tells a program from what a wrapper such as env or timeout takes before it.
func startsCommand(arg string) bool {
	return arg != "" && arg != "run" && !strings.ContainsAny(arg[:1], "-0123456789") && !strings.Contains(arg, "=")
}

func (f *finder) startShell(args, dirs []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case !strings.HasPrefix(arg, "-"):
			f.script(arg, dirs, true)
			return
		case strings.HasPrefix(arg, "--"):
		case strings.Contains(arg, "c") && i+1 < len(args):
			f.shell(strings.ReplaceAll(args[i+1], unknown, "${unknown}"), dirs)
			return
		case strings.HasSuffix(arg, "o"): // as in -eo pipefail
			i++
		}
	}
}

// interpret follows an interpreter to the first of its arguments that is a file.
func (f *finder) interpret(args, dirs []string) {
	for i, arg := range args {
		switch {
		case arg == "-m" && i+1 < len(args):
			f.script(strings.ReplaceAll(args[i+1], ".", "/")+".py", dirs, false)
			f.command(args[i+1:], dirs)
			return
		case arg == "--test", arg == "test": // it acts as a test runner
			return
		case strings.HasPrefix(arg, "-"):
		case f.script(arg, dirs, false):
			return
		}
	}
}

// script counts the file that word names, reports whether there is one, and
// follows it if it is for a shell.
func (f *finder) script(word string, dirs []string, forShell bool) (found bool) {
	for _, name := range resolve(word, dirs) {
		source, exists := f.open(name)
		found = found || exists
		shebang, _, _ := strings.Cut(source, "\n")
		isShell := forShell || !strings.HasPrefix(shebang, "#!") && path.Ext(name) == ".sh" || strings.HasPrefix(shebang, "#!") && strings.Contains(shebang, "sh")
		if exists && isShell && f.visit("script", name) {
			f.shell(source, with(dirs, path.Dir(name)))
		}
	}
	return found
}
