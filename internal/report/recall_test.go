package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/orchtest"
)

func TestARememberedSummaryLastsAsLongAsTheJournal(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, orchtest.Files{
		"orch.yaml": "design: " + strings.Repeat("long ", 20_000) + "\nworkers: [{id: one, run: echo x >a, allowed_artifacts: a}]\n",
	})
	closing := r.Orch(0, "phase", "run", "--no-land").Stdout
	if got := r.Orch(0, "status").Stdout; got != closing {
		t.Errorf("got\n%swant\n%s", got, closing)
	}

	files, _ := filepath.Glob(filepath.Join(r.Dir, ".git/orch/runs/*/summary"))
	if len(files) != 1 {
		t.Fatalf("summaries: %q", files)
	}
	stored, _ := os.ReadFile(files[0])
	if err := os.WriteFile(files[0], append(stored, "recalled"...), 0o644); err != nil {
		t.Fatal(err)
	}
	wantAll(t, r.Orch(0, "status").Stdout, "recalled")

	r.Orch(0, "land", "--json") // prints no summary
	if got := r.Orch(0, "status").Stdout; got == closing || strings.Contains(got, "recalled") {
		t.Errorf("after landing, got\n%s", got)
	}
}
