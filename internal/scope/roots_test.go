package scope_test

import (
	"slices"
	"testing"

	"github.com/orch/orch/internal/scope"
)

func TestRoots(t *testing.T) {
	t.Parallel()
	for pattern, want := range map[string][]string{
		"src/a.go":    {"src/a.go"},
		"./src/":      {"src"},
		"src/*/x":     {"src"},
		"**/*.go":     {""},
		".":           {""},
		"docs/é/x":    {"docs"},
		"{a,b/c}/*.c": {"a", "b/c", "{a,b/c}/*.c"},
	} {
		s, err := scope.New([]string{pattern}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Roots(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
