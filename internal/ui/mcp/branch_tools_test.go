package mcp_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestABranchIsCheckedAndMerged(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{".orch/config.yaml": "validate: seq 20000; echo the end\n"})
	repo.Git("switch", "--quiet", "--create", "feature")
	repo.Write(orchtest.Files{"src/a": "a\n"})
	repo.Git("add", "--all")
	repo.Git("commit", "--quiet", "--message", "Add a")
	c := connect(t, repo)
	if got := c.call("check", `{"allow": ["docs/"]}`); !strings.Contains(got, "outside_allowed") {
		t.Errorf("check: %s", got)
	}
	c.refuses("check", `{"branch": "nowhere"}`, "check the name")
	c.call("merge", `{"allow": ["src/"]}`)
	if n := c.wait(`{"quiet": true}`); n.Status.Status != "landed" || repo.Git("show", "main:src/a") != "a" {
		t.Errorf("after merge: %+v", n)
	}
	if got := c.call("log", `{"worker": "validate"}`); len(got) > 41_000 || !strings.Contains(got, "the end") {
		t.Errorf("the log has %d bytes, and ends in %q", len(got), got[max(0, len(got)-50):])
	}
}
