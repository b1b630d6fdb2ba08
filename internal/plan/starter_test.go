package plan

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestStarterFitsTheCheckout(t *testing.T) {
	t.Parallel()
	const node = `{"scripts": {"test": "vitest"}}`
	const npm = "npm install --no-save --no-audit --no-fund"
	type files = map[string]string
	examples := regexp.MustCompile(`(?m)^( *)# ( *(- |[a-z_]+: ))`)
	for _, c := range []struct {
		files             files
		test, setup, keep string
	}{
		{files{"go.mod": "", "Makefile": "all:\ntest: all\n"}, "make test", "go mod download", ""},
		{files{"go.mod": "", "vendor/modules.txt": "", "Makefile": "latest:\n"}, "go test ./...", "", ""},
		{files{"package.json": node, "package-lock.json": ""}, "npm test", npm, "node_modules/"},
		{files{"package.json": node, "pnpm-lock.yaml": ""}, "pnpm test", "pnpm install --frozen-lockfile", "node_modules/"},
		{files{"package.json": node, "yarn.lock": ""}, "yarn test", "yarn install --frozen-lockfile", "node_modules/"},
		{files{"package.json": node, "yarn.lock": "__metadata:\n"}, "yarn test", "yarn install --immutable", "node_modules/; .yarn/cache/; .yarn/unplugged/"},
		{files{"package.json": "{}", "Cargo.toml": ""}, "cargo test", npm + "; cargo fetch", "node_modules/; /target/"},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\""}}`}, "", npm, "node_modules/"},
		{files{"uv.lock": "", "pyproject.toml": "[tool.uv.workspace]"}, "uv run pytest", "uv sync --frozen --all-packages", "/.venv/"},
		{files{"uv.lock": ""}, "uv run pytest", "uv sync --frozen", "/.venv/"},
		{files{"poetry.lock": ""}, "poetry run pytest", "poetry install --no-interaction", "/.venv/"},
		{files{"README": ""}, "", "", ""},
		// What the person has written stays, and the test then installs for itself.
		{files{"package.json": node, "package-lock.json": "", ConfigFile: "worktrees: {root: ../pool}\n"}, "npm ci && npm test", "", ""},
		{files{"package.json": node, ConfigFile: "validate: make check\n"}, "make check", npm, "node_modules/"},
	} {
		root := t.TempDir()
		for name, text := range c.files {
			path := filepath.Join(root, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
				t.Fatal(err)
			}
		}
		gates, all, err := StarterGates(root)
		if err != nil {
			t.Fatal(err)
		}
		starter, err := Starter("", "codex", all)
		if err != nil {
			t.Fatal(err)
		}
		p := mustLoad(t, string(starter)+c.files[ConfigFile]+string(gates))
		equal(t, "agent and steps", []any{p.Agent, p.Budgets.MaxSteps}, []any{"codex", 500})
		got := []string{strings.Join(p.Validate, "; "), strings.Join(p.Worktrees.Setup, "; "), strings.Join(p.Worktrees.Keep, "; ")}
		equal(t, "validate, setup and keep", got, []string{c.test, c.setup, c.keep})
		equal(t, "workers with the examples uncommented", len(mustLoad(t, examples.ReplaceAllString(string(starter), "$1$2")).Workers), 3)
	}
}
