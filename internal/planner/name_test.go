package planner_test

import (
	"regexp"
	"testing"
)

func TestDifferentSubjectsGetDifferentPaths(t *testing.T) {
	s := newStage(t, nil)
	path := regexp.MustCompile(`docs/design/[^:]+\.md|RESEARCH/[^/]+/`)
	// The interface of "Add limits" is specified here.
	owners := map[string]string{"docs/design/add-limits-ui.md": "Add limits"}
	claim := func(subject, output string) {
		t.Helper()
		found := path.FindString(output)
		if owner, taken := owners[found]; taken || found == "" {
			t.Errorf("%q gets the path %q, as %q does, in\n%s", subject, found, owner, output)
		}
		owners[found] = subject
	}
	const export = "Add support for exporting reports as "
	for _, goal := range []string{export + "CSV", export + "PDF", "Fix it\n\nThe login.", "Fix it\n\nThe logout.", "Add limits UI"} {
		claim(goal, s.Orch(2, "plan", "new", goal, "--start-at", "work-planner").Stderr)
	}
	const effects = "The effects of sleep deprivation on the memory of "
	for _, topic := range []string{effects + "children", effects + "adults", "C++", "C#"} {
		claim(topic, s.Orch(0, "phase", "run", "--preset", "B1", "--topic", topic, "--dry-run").Stdout)
	}
}
