package mcp_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestAMessageIsKeptForItsWorkerWithoutItsSecret(t *testing.T) {
	t.Parallel()
	const secret = "ghp_x7Kq2mVb9TzL4nWc8RyD1fHs6JpA3uEg5NoB"
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": `
agents: {reader: {command: "grep -c 'the token is ghp_x7Kq' >a; echo TASK_COMPLETE"}}
workers: [{id: a, agent: reader, goal: Read, allowed_artifacts: a, review: none, approval: true}]`})
	repo.Orch(4, "phase", "run")
	c := connect(t, repo)
	c.refuses("tell", `{"text": "to whom?"}`, "either worker or all")
	c.call("tell", `{"worker": "a", "text": "--no globals"}`)
	c.call("tell", `{"all": true, "text": "the token is `+secret+`"}`)
	status := c.call("status", `{}`)
	if !strings.Contains(status, `"text":"--no globals","delivered":false`) || !strings.Contains(status, "the token is") || strings.Contains(status, secret) {
		t.Errorf("the status lacks a message, or has the secret:\n%s", status)
	}
	repo.Orch(0, "approve")
	repo.Orch(0, "phase", "run")
	if got := repo.Read("a"); got == "0\n" {
		t.Error("the agent did not get the secret")
	}
}
