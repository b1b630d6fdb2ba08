package plan

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
)

// DetectGates returns how the checkout is most likely tested, and how a worktree
// is set up for that by each package manager that it uses. Either may be unset.
func DetectGates(checkout fs.FS) Gates {
	var worktrees Worktrees
	for _, manager := range []packageManager{nodeManager(checkout), pythonManager(checkout), rustManager(checkout), goManager(checkout)} {
		worktrees.Setup = append(worktrees.Setup, oneOrNone(manager.setup)...)
		worktrees.Keep = append(worktrees.Keep, manager.keep...)
	}
	return Gates{Validate: oneOrNone(testCommand(checkout, nodeManager(checkout).test)), Worktrees: worktrees}
}

// DetectTest returns the command that most likely tests the checkout, or "".
// Unlike that of [DetectGates], it needs no setup.
func DetectTest(checkout fs.FS) string {
	node := nodeManager(checkout)
	return testCommand(checkout, node.cleanInstall+" && "+node.test)
}

// testCommand prefers the project's own entry point to its language's.
func testCommand(checkout fs.FS, nodeTest string) string {
	if !hasTestScript(checkout) {
		nodeTest = ""
	}
	for _, clue := range []struct {
		files   []string
		line    string // that one of the files must hold the start of
		command string
	}{
		{[]string{"GNUmakefile", "Makefile", "makefile"}, "test:", "make test"},
		{[]string{"justfile", "Justfile"}, "test:", "just test"},
		{[]string{"go.mod"}, "", "go test ./..."},
		{[]string{"go.work"}, "", "go test work"},
		{[]string{"Cargo.toml"}, "", "cargo test"},
		{[]string{"package.json"}, "", nodeTest},
		{[]string{"uv.lock"}, "", "uv run pytest"},
		{[]string{"poetry.lock"}, "", "poetry run pytest"},
		{[]string{"pyproject.toml", "pytest.ini", "setup.py"}, "", "python3 -m pytest"},
		{[]string{"gradlew"}, "", "./gradlew test"},
		{[]string{"mvnw"}, "", "./mvnw test"},
		{[]string{"pom.xml"}, "", "mvn test"},
		{[]string{"mix.exs"}, "", "mix test"},
		{[]string{".rspec"}, "", "bundle exec rspec"},
		{[]string{"Package.swift"}, "", "swift test"},
	} {
		if clue.command != "" && slices.ContainsFunc(clue.files, func(name string) bool { return hasLine(checkout, name, clue.line) }) {
			return clue.command
		}
	}
	return ""
}

func hasTestScript(checkout fs.FS) bool {
	var manifest struct{ Scripts struct{ Test string } }
	data, _ := fs.ReadFile(checkout, "package.json")
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &manifest) // a broken one names no test
	return manifest.Scripts.Test != "" && !strings.Contains(manifest.Scripts.Test, "no test specified")
}

// packageManager is how a language's dependencies are installed. The zero value installs none.
type packageManager struct {
	setup string // changes no tracked file, and is quick where keep is up to date
	keep  []string

	// These are for Node, whose test command does not install what it needs.
	test, cleanInstall string
}

func nodeManager(checkout fs.FS) packageManager {
	manager := func(test, install string, keep ...string) packageManager {
		return packageManager{setup: install, cleanInstall: install, test: test, keep: append([]string{"node_modules/"}, keep...)}
	}
	switch {
	case !hasFile(checkout, "package.json"):
		return packageManager{}
	case hasFile(checkout, "pnpm-lock.yaml"):
		return manager("pnpm test", "pnpm install --frozen-lockfile")
	case hasLine(checkout, "yarn.lock", "__metadata:"): // Yarn 2 and later
		return manager("yarn test", "yarn install --immutable", ".yarn/cache/", ".yarn/unplugged/")
	case hasFile(checkout, "yarn.lock"):
		return manager("yarn test", "yarn install --frozen-lockfile")
	case hasFile(checkout, "bun.lock"):
		return manager("bun run test", "bun install --frozen-lockfile")
	}
	// It follows a lock file, like `npm ci`, which would delete node_modules first.
	npm := manager("npm test", "npm install --no-save --no-audit --no-fund")
	if hasFile(checkout, "package-lock.json") {
		npm.cleanInstall = "npm ci"
	}
	return npm
}

func pythonManager(checkout fs.FS) packageManager {
	switch {
	case hasFile(checkout, "uv.lock") && hasLine(checkout, "pyproject.toml", "[tool.uv.workspace]"):
		return packageManager{setup: "uv sync --frozen --all-packages", keep: []string{"/.venv/"}}
	case hasFile(checkout, "uv.lock"):
		return packageManager{setup: "uv sync --frozen", keep: []string{"/.venv/"}}
	case hasFile(checkout, "poetry.lock"):
		return packageManager{setup: "poetry install --no-interaction", keep: []string{"/.venv/"}}
	}
	return packageManager{}
}

func rustManager(checkout fs.FS) packageManager {
	if hasFile(checkout, "Cargo.toml") {
		return packageManager{setup: "cargo fetch", keep: []string{"/target/"}}
	}
	return packageManager{}
}

// goManager keeps nothing, since Go's caches are outside the worktree.
func goManager(checkout fs.FS) packageManager {
	if (hasFile(checkout, "go.mod") || hasFile(checkout, "go.work")) && !hasFile(checkout, "vendor/modules.txt") {
		return packageManager{setup: "go mod download"}
	}
	return packageManager{}
}

func hasFile(checkout fs.FS, name string) bool { return hasLine(checkout, name, "") }

func hasLine(checkout fs.FS, name, start string) bool {
	data, err := fs.ReadFile(checkout, name)
	return err == nil && strings.Contains("\n"+string(data), "\n"+start)
}

func oneOrNone(command string) []string {
	if command == "" {
		return nil
	}
	return []string{command}
}
