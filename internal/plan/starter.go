package plan

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"text/template"

	"github.com/orch/orch/content"
)

// Starter returns a commented plan for the checkout at root, which is valid and
// changes nothing until it is edited. agent may be empty.
func Starter(root, agent string, gates Gates) ([]byte, error) {
	source, err := content.Read(root, "templates/orch.yaml")
	if err != nil {
		return nil, err
	}
	t, err := template.New("orch.yaml").Parse(string(source))
	if err != nil {
		return nil, err
	}
	var test string
	// The example has it in a comment, unquoted.
	if len(gates.Validate) > 0 && !strings.ContainsAny(gates.Validate[0], "\n:#") {
		test = gates.Validate[0]
	}
	var out bytes.Buffer
	err = t.Execute(&out, struct{ Agent, Test string }{agent, test})
	return out.Bytes(), err
}

// StarterGates returns the gates that the configuration of the checkout at root
// has yet to set, as text for it: those of its [DefaultFile], or else those of
// [DetectGates] and a ban on the files of CI. It also returns all that then apply.
func StarterGates(root string) (source []byte, all Gates, err error) {
	configData, err := readIfThere(root, ConfigFile)
	if err != nil {
		return nil, Gates{}, err
	}
	config, err := parseGates(ConfigFile, configData)
	if err != nil {
		return nil, Gates{}, err
	}
	// A plan that cannot be read has nothing to hand on, and may be about to be replaced.
	planData, _ := readIfThere(root, DefaultFile)
	written, err := parseGates(DefaultFile, planData)
	if err != nil {
		written = Gates{}
	}
	checkout := os.DirFS(root)
	found := DetectGates(checkout)
	if setsWorktrees(configData) || !written.Worktrees.isZero() { // the person's, which may install nothing
		found = Gates{Validate: oneOrNone(DetectTest(checkout))}
	}
	found.ForbiddenArtifacts = []string{".github/"}
	missing := written.or(found).unsetIn(config).or(Gates{Worktrees: found.Worktrees})
	if reflect.ValueOf(missing).IsZero() {
		return nil, config, nil
	}
	keys, err := EncodeYAML(missing)
	heading := "# Nothing lands unless it passes `validate` and leaves `forbidden_artifacts` alone.\n"
	if len(missing.Worktrees.Setup) > 0 {
		heading += "# `setup` runs before each worker and check, and `keep` lets it start warm.\n"
	}
	return append([]byte(heading), keys...), config.or(missing), err
}

// setsWorktrees also counts the keys that are no gates.
func setsWorktrees(config []byte) bool {
	var keys struct {
		Worktrees Worktrees `json:"worktrees"`
	}
	return DecodeLoosely(ConfigFile, config, &keys) == nil && !keys.Worktrees.isZero()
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
