package merge_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(landerVariable); dir != "" {
		os.Exit(landAsChild(dir))
	}
	orchtest.Main(m)
}

type files = orchtest.Files

var everything = merge.Scope{Allowed: []string{"**"}}

func open(t *testing.T, dir string) *merge.Repo {
	t.Helper()
	repo, err := merge.Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, repo.Close()) })
	return repo
}

// sh runs a script in the repository; `save` in it commits everything.
func sh(t *testing.T, r *orchtest.Repo, script string) string {
	t.Helper()
	exit := r.Run("sh", "-ec", "save() { git add -A && git commit -q --allow-empty -m \"${1:-Work}\"; }\n"+script)
	if exit.Code != 0 {
		t.Fatalf("%s\nexit %d: %s%s", script, exit.Code, exit.Stdout, exit.Stderr)
	}
	return strings.TrimSuffix(exit.Stdout, "\n")
}

func hook(t *testing.T, r *orchtest.Repo, name, script string) {
	t.Helper()
	r.WriteScript(".git/hooks/"+name, script)
}

func describe(violations []merge.Violation) string {
	var lines []string
	for _, v := range violations {
		lines = append(lines, strings.TrimSpace(v.Path+" "+v.Rule+" "+v.Pattern))
	}
	return strings.Join(lines, "; ")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}
