package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/orch/orch/content"
)

// Starter returns a commented plan for the checkout at root, which is valid and
// changes nothing until it is edited. agent and test may be empty.
func Starter(root, agent, test string) ([]byte, error) {
	source, err := content.Read(root, "templates/orch.yaml")
	if err != nil {
		return nil, err
	}
	t, err := template.New("orch.yaml").Parse(string(source))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, struct{ Agent, Test string }{agent, test})
	return out.Bytes(), err
}

// StarterGates returns the gates that the configuration of the checkout at root
// has yet to set, as text for it: those of its [DefaultFile], or else test and a
// ban on the files of CI. It also returns the validate commands that then apply.
func StarterGates(root, test string) (source []byte, validate []string, err error) {
	data, err := readIfThere(root, ConfigFile)
	if err != nil {
		return nil, nil, err
	}
	config, err := parseGates(ConfigFile, data)
	if err != nil {
		return nil, nil, err
	}
	wanted := Gates{ForbiddenArtifacts: []string{".github/"}}
	if test != "" {
		wanted.Validate = []string{test}
	}
	// A plan that cannot be read has nothing to hand on, and may be about to be replaced.
	data, _ = readIfThere(root, DefaultFile)
	if written, err := parseGates(DefaultFile, data); err == nil {
		wanted = written.or(wanted)
	}
	missing := wanted.unsetIn(config)
	validate = config.or(missing).Validate
	if missing.Validate == nil && missing.ForbiddenArtifacts == nil {
		return nil, validate, nil
	}
	keys, err := EncodeYAML(missing)
	return append([]byte("# Nothing lands unless it passes `validate` and leaves `forbidden_artifacts` alone.\n"), keys...), validate, err
}

// AddToConfig appends keys to the [ConfigFile] of the checkout at root, which need not exist.
func AddToConfig(root string, keys []byte) error {
	config, err := readIfThere(root, ConfigFile)
	if err != nil {
		return err
	}
	if len(config) > 0 {
		config = append(config, '\n')
	}
	config = append(config, keys...)
	if _, err := ParseConfig(ConfigFile, config); err != nil {
		return fmt.Errorf("these lines do not fit at the end of %s, so add their keys by hand:\n%s", ConfigFile, keys)
	}
	return WriteFile(filepath.Join(root, ConfigFile), config)
}

// DetectTest returns the command that most likely tests the checkout, or "".
// The project's own entry point wins over its language's.
func DetectTest(checkout fs.FS) string {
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
		{[]string{"package.json"}, "", nodeTest(checkout)},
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

func hasLine(checkout fs.FS, name, start string) bool {
	data, err := fs.ReadFile(checkout, name)
	return err == nil && strings.Contains("\n"+string(data), "\n"+start)
}

// nodeTest installs first, since a fresh worktree has no node_modules.
func nodeTest(checkout fs.FS) string {
	var manifest struct{ Scripts struct{ Test string } }
	data, _ := fs.ReadFile(checkout, "package.json")
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &manifest) // a broken one names no test
	switch test := manifest.Scripts.Test; {
	case test == "" || strings.Contains(test, "no test specified"):
		return ""
	case hasLine(checkout, "pnpm-lock.yaml", ""):
		return "pnpm install --frozen-lockfile && pnpm test"
	case hasLine(checkout, "yarn.lock", ""):
		return "yarn install && yarn test"
	case hasLine(checkout, "bun.lock", ""):
		return "bun install --frozen-lockfile && bun run test"
	case hasLine(checkout, "package-lock.json", ""):
		return "npm ci && npm test"
	}
	return "npm install --no-package-lock && npm test"
}
