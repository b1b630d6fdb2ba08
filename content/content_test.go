package content_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/content"
)

func ExampleRead() {
	data, err := content.Read("", "templates/worker-merge-report.md")
	if err != nil {
		fmt.Println(err)
		return
	}
	title, _, _ := strings.Cut(string(data), "\n")
	fmt.Println(title)
	// Output: # Worker Merge Report
}

func TestOverrides(t *testing.T) {
	t.Parallel()
	for name, overrides := range map[string]bool{
		"roles/builder.md":                             true,
		"roles/new.md":                                 true,
		"templates/task_state.md":                      true,
		"standards/worker-orchestration-contract.yaml": false,
		"schemas/plan.schema.json":                     false,
		"roles/../../config.yaml":                      false,
	} {
		root := t.TempDir()
		file := filepath.Join(root, content.OverrideDir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte("ours"), 0o644)); err != nil {
			t.Fatal(err)
		}
		if data, err := content.Read(root, name); (string(data) == "ours") != overrides {
			t.Errorf("Read(%q) = %.20q, %v; want overridden: %t", name, data, err, overrides)
		}
	}
}

func TestEveryNameCanBeRead(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for _, name := range content.Names() {
		if data, err := content.Read(root, name); err != nil || len(data) == 0 {
			t.Errorf("Read(%q): %d bytes, %v", name, len(data), err)
		}
	}
	if _, err := content.Read(root, "roles/none.md"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an unknown name gives %v", err)
	}
}
