package plan

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

const growingPlan = `
forbidden_artifacts: vendor/
required_outputs: REPORT.md
on_overlap: serialize
budgets: {timeout: 5m}
workers:
  - {id: each, foreach: [a, b], run: "true", allowed_artifacts: "src/{item}/", env: {TOKEN: t}}
`

func loadGrowing(t *testing.T, more string) *Plan {
	t.Helper()
	loaded, err := Load(LoadOptions{Source: []byte(growingPlan + more)})
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Plan.Redacted()
}

func TestFurtherWorkersResolveAsIfListedLast(t *testing.T) {
	got, err := loadGrowing(t, "").Resolve(LoadOptions{}, []Worker{
		{ID: "fix", Goal: "Fix it", AllowedArtifacts: []string{"src/a/x"}},
		{ID: "docs", Goal: "Say it", AllowedArtifacts: []string{"docs/"}, DependsOn: []string{"fix"}, Review: []string{}, Timeout: Duration(time.Minute)},
	})
	if err != nil {
		t.Fatal(err)
	}
	want := loadGrowing(t, `  - {id: fix, goal: Fix it, allowed_artifacts: src/a/x}
  - {id: docs, goal: Say it, allowed_artifacts: docs/, depends_on: fix, review: [], timeout: 1m}
`).Workers[2:]
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestFaultyFurtherWorkersAreRefused(t *testing.T) {
	paths := []string{"x"}
	for want, w := range map[string]Worker{
		"needs allowed_artifacts": {ID: "w", Run: "true"},
		`has ".."`:                {ID: "w", Run: "true", AllowedArtifacts: []string{"../x"}},
		"which is no worker":      {ID: "w", Run: "true", AllowedArtifacts: paths, DependsOn: []string{"nobody"}},
		"is taken":                {ID: "Each-a", Run: "true", AllowedArtifacts: paths},
		"put it in the plan":      {ID: "w", Run: "true", AllowedArtifacts: paths, Env: map[string]string{"A": "b"}},
	} {
		_, err := loadGrowing(t, "").Resolve(LoadOptions{}, []Worker{w})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "<workers>") {
			t.Errorf("got %v, want %q and no position", err, want)
		}
	}
}
