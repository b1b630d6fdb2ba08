package mcp_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// Clients ask the person before a tool that is not read-only, and warn of one that is destructive.
const (
	reads    = "reads"    // changes no ref, file or run
	adds     = "adds"     // only adds words to a run
	decides  = "decides"  // starts, ends or replaces work, here
	executes = "executes" // runs a plan's commands, which may reach anything, and moves branches
)

// effects says what each tool does. One that only reads has arguments, to be held to that.
var effects = map[string]struct{ effect, arguments string }{
	"check_plan": {reads, `{}`}, "wait": {reads, `{}`}, "status": {reads, `{}`}, "review": {reads, `{"subject": "a"}`},
	"log": {reads, `{"worker": "a"}`}, "check": {reads, `{"branch": "main"}`},
	"tell": {effect: adds}, "answer": {effect: adds},
	"approve": {effect: decides}, "pick": {effect: decides}, "revise": {effect: decides}, "abort": {effect: decides}, "queue": {effect: decides},
	"run": {effect: executes}, "task": {effect: executes}, "land": {effect: executes}, "merge": {effect: executes}, "comment": {effect: executes},
}

func TestHintsAreTrueAndAReviewIsBounded(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": `
workers: [{id: a, allowed_artifacts: "**", run: 'seq 900 >one; seq 900 | sed s/^/2/ >two; seq 1450 | sed s/^/333333/ >wide; echo hello >zed'}]`})
	repo.Orch(0, "phase", "run", "--no-land")
	c := connect(t, repo)
	state := func() string {
		return repo.Git("for-each-ref") + repo.Git("status", "--short") + repo.Orch(0, "status", "--json").Stdout
	}
	before := state()
	for tool, err := range c.Tools(t.Context(), nil) {
		must(t, err)
		hints, declared := tool.Annotations, "nothing"
		switch {
		case hints == nil || hints.OpenWorldHint == nil:
		case hints.ReadOnlyHint && !*hints.OpenWorldHint:
			declared = reads
			c.call(tool.Name, effects[tool.Name].arguments)
		case hints.DestructiveHint != nil:
			declared = map[[2]bool]string{{false, false}: adds, {true, false}: decides, {true, true}: executes}[[2]bool{*hints.DestructiveHint, *hints.OpenWorldHint}]
		}
		if want := effects[tool.Name].effect; declared != want || want == "" {
			t.Errorf("the hints of %s say %q, and `effects` says %q: each tool needs both", tool.Name, declared, want)
		}
	}
	if after := state(); after != before {
		t.Errorf("the tools that only read have changed\n%s\nto\n%s", before, after)
	}

	for path, want := range map[string]string{"": "one:900 two:0 wide:0 zed:1 lines of two, wide", "two": "two:900 ", "w*": "first lines"} {
		result := c.call("review", fmt.Sprintf(`{"subject": "a", "path": %q}`, path))
		var r struct {
			Cut     string
			Changes []struct {
				Diff struct {
					Files []struct {
						Path  string
						Hunks []struct{ Lines []struct{} }
					}
				}
			}
		}
		must(t, json.Unmarshal([]byte(result), &r))
		var files []string
		for _, f := range r.Changes[0].Diff.Files {
			lines := 0
			for _, hunk := range f.Hunks {
				lines += len(hunk.Lines)
			}
			files = append(files, fmt.Sprintf("%s:%d ", f.Path, lines))
		}
		got := strings.Join(files, "")
		if _, why, _ := strings.Cut(r.Cut, " the "); !strings.Contains(got+why, want) || len(result) > 40_000 {
			t.Errorf("path %q: %d bytes with %s%s, want %q", path, len(result), got, r.Cut, want)
		}
	}
	c.refuses("review", `{"subject": "a", "path": "three"}`, "no changed file matches")
}
