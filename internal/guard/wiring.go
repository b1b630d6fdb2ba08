package guard

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// lacksOrch reports whether a script of orch's would not find the program.
func (h hooks) lacksOrch() bool {
	for _, name := range installable() {
		_, rest, _ := bytes.Cut(h.read(name), []byte("\norch='"))
		path, _, _ := bytes.Cut(rest, []byte("'\n"))
		if h.isOurs(name) && !isExecutable(strings.ReplaceAll(string(path), `'\''`, "'")) {
			_, err := exec.LookPath("orch")
			return err != nil
		}
	}
	return false
}

// isWired reports whether git, running the hook, reaches orch, and stops if that refuses.
func (g *guard) isWired(h hooks, name string) bool {
	path := filepath.Join(h.dir, name)
	if !isExecutable(path) {
		return false
	}
	scripts := []string{readText(path)}
	switch h.manager(name) {
	case "husky":
		scripts = append(scripts, "set -e\n"+readText(filepath.Join(h.dir, "..", name)))
	case "lefthook":
		scripts = slices.Concat(scripts, text.Each(g.glob(".lefthook*/"+name+"/*"), readText), g.commandsIn("lefthook*.*", ".lefthook*.*", ".config/lefthook*"))
	case "pre-commit":
		scripts = slices.Concat(scripts, []string{readText(path + ".legacy")}, g.commandsIn(".pre-commit-config.y*ml"))
	}
	return slices.ContainsFunc(scripts, func(script string) bool { return canRefuse(script, name) })
}

// configuredCommand fits a line of YAML, TOML or JSON that runs orch, and finds its command.
var configuredCommand = text.Pattern(`(?m)^[^#\n]*?([^\s#"']+ hook run .*?)["']?,?\s*$`)

// commandsIn returns the commands that run orch in a hook manager's settings.
func (g *guard) commandsIn(patterns ...string) (commands []string) {
	for _, pattern := range patterns {
		for _, file := range g.glob(pattern) {
			for _, found := range configuredCommand().FindAllStringSubmatch(readText(file), -1) {
				commands = append(commands, strings.ReplaceAll(found[1], `"`, ""))
			}
		}
	}
	return commands
}

func readText(path string) string {
	content, _ := os.ReadFile(path) // what cannot be read runs nothing
	return string(content)
}

var shebangStops = text.Pattern(`\A#!.*\s-[a-z]*e`)

// canRefuse reports whether a shell script runs orch for the hook, and fails if that does. In doubt it says no.
func canRefuse(script, hook string) bool {
	if strings.Contains(script, "\n"+scriptMark) {
		return true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	sh := shell{call: " hook run " + hook + " ", stopsAtFailure: shebangStops().MatchString(script)}
	return sh.failsWithOrch(file.Stmts, true)
}

// shell follows orch's exit code through a script.
type shell struct {
	call           string // the words that run orch
	stopsAtFailure bool   // as after `set -e`
}

// failsWithOrch is [canRefuse] for statements. last says that the script ends with them.
func (sh shell) failsWithOrch(stmts []*syntax.Stmt, last bool) bool {
	for i, stmt := range stmts {
		switch words := wordsOf(stmt); {
		case sh.passesOn(stmt, last && i == len(stmts)-1):
			return true
		case len(words) == 0:
		case words[0] == "exit", words[0] == "exec" && len(words) > 1:
			return false
		case words[0] == "set" && len(words) > 1 && (strings.Contains(words[1], "e") || slices.Contains(words, "errexit")):
			sh.stopsAtFailure = strings.HasPrefix(words[1], "-")
		}
	}
	return false
}

// passesOn is [shell.failsWithOrch] for one statement.
func (sh shell) passesOn(stmt *syntax.Stmt, last bool) bool {
	if stmt.Background || stmt.Negated {
		return false
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.OrStmt {
			return sh.passesOn(cmd.X, true) && (slices.Equal(wordsOf(cmd.Y), []string{"exit"}) || exitsWithFailure(cmd.Y))
		}
		return sh.passesOn(cmd.Y, last) || cmd.Op == syntax.AndStmt && last && sh.passesOn(cmd.X, true)
	case *syntax.Block:
		return sh.failsWithOrch(cmd.Stmts, last)
	case *syntax.IfClause:
		tested := slices.ContainsFunc(cmd.Cond, func(test *syntax.Stmt) bool { return test.Negated && sh.runsOrch(test) })
		return tested && exitsWithFailure(cmd.Then...) || sh.failsWithOrch(cmd.Then, last)
	}
	return sh.runsOrch(stmt) && (last || sh.stopsAtFailure || wordsOf(stmt)[0] == "exec")
}

func (sh shell) runsOrch(stmt *syntax.Stmt) bool {
	words := wordsOf(stmt)
	return strings.Contains(strings.Join(words, " ")+" ", sh.call) && words[0] != "echo"
}

// exitsWithFailure reports whether statements end the script with a code that they name, and that is not 0.
func exitsWithFailure(stmts ...*syntax.Stmt) bool {
	for _, stmt := range stmts {
		if block, ok := stmt.Cmd.(*syntax.Block); ok {
			return exitsWithFailure(block.Stmts...)
		}
		if words := wordsOf(stmt); len(words) > 0 && words[0] == "exit" {
			return len(words) > 1 && words[1] != "0"
		}
	}
	return false
}

// wordsOf returns the words of a simple command, with "" for each that is quoted or computed.
func wordsOf(stmt *syntax.Stmt) []string {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		return text.Each(call.Args, (*syntax.Word).Lit)
	}
	return nil
}

// isSwitchedOff reports whether the environment keeps a hook's manager from running it.
func (h hooks) isSwitchedOff(name string) bool {
	manager := h.manager(name)
	return manager != "" && !h.isOurs(name) && os.Getenv(strings.ToUpper(manager)) == "0"
}

func (g *guard) glob(pattern string) []string {
	matches, _ := filepath.Glob(filepath.Join(git.EscapeGlob(g.repo.Top), pattern))
	return matches
}
