package forge

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestInert(t *testing.T) {
	for said, want := range map[string]string{
		"does not yet fix #1, cc @octocat @org/team":   "does not yet fix issue 1, cc ＠octocat ＠org/team",
		"CLOSES: #10, Resolved octo-org/repo#100":      "CLOSES: issue 10, Resolved octo-org/repo's issue 100",
		"fixed GH-7; fix#8":                            "fixed issue 7; fix issue 8",
		"closes https://github.com/o/r/issues/3":       "closes github.com/o/r's issue 3",
		"**Fixes** `#4`, close\n\n\\#5":                "**Fixes** `issue 4`, close\n\nissue 5",
		"[skip ci] [CI Skip] \\[no ci] [actions skip]": "(skip ci) (CI Skip) (no ci) (actions skip)",
		"skip-checks:true ***NO_CI***":                 "skip checks:true ***NO CI***",
	} {
		if got := Inert(said); got != want {
			t.Errorf("%q: got %q, want %q", said, got, want)
		}
	}
	const harmless = "see #1, prefix #2, fixtures#3, colour #123456, me@example.com, pkg@1.2, [skip] ci"
	if got := Inert(harmless); got != harmless {
		t.Errorf("got %q", got)
	}
}

func TestNoMixOfWordsActs(t *testing.T) {
	acts := regexp.MustCompile(`(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(([\w.-]+/[\w.-]+)?#|gh-)\d|(^|\W)@[a-z0-9]|` +
		`\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|skip-checks: ?true`)
	words := []string{"fix", "Closes", " ", " ", "\n", ":", "#1", "GH-2", "o/", "@", "a", "[", "]", "skip ci", "skip-checks:", "true", "`", `\`, "-"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var said strings.Builder
		for range 8 {
			said.WriteString(words[random.IntN(len(words))])
		}
		if got := Inert(said.String()); acts.MatchString(got) {
			t.Fatalf("%q became %q", &said, got)
		}
	}
}

func TestCloses(t *testing.T) {
	got, want := Closes("Fix #1, closes: o/r#2, see #3, implement #4"), []string{"#1", "o/r#2"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for n, want := range map[int]string{8: "Fix #…", 10: "Fix #123 …"} {
		if got := Clip("Fix #123 today", n); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
