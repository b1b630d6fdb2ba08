package effects

import "testing"

func TestAVariableCountsHoweverACommandNamesIt(t *testing.T) {
	t.Setenv("SUITE", "full")
	for command, want := range map[string]string{
		"make $SUITE":                   "full",
		"make ${SUITE}s":                "full",
		"make ${SUITE:-quick}":          "full",
		"make ${SUITE:?choose one}":     "full",
		"make ${SUITE%-*}":              "full",
		"make ${ONLY:-${SUITE:-quick}}": "full",
		"make SUITE $SUITES":            "",
	} {
		if got := namedVariables([]string{command})["SUITE"]; got != want {
			t.Errorf("for `%s`, SUITE counts as %q, want %q", command, got, want)
		}
	}
}
