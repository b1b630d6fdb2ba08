package mcp_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestATaskIsFollowedUpWhileItRuns(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{
		".orch/config.yaml": "review: none\nagent: mine\nagents: {mine: {command: 'until test -e $HOME/gate; do sleep 0.05; done; ls >$ORCH_WORKER_ID.txt; echo TASK_COMPLETE'}}\n",
	})
	open := gate(t, repo)
	c := connect(t, repo)
	c.call("task", `{"text": "greet people", "allow": ["*.txt"]}`)
	c.refuses("task", `{"text": "more", "continue": "greet-people", "allow": ["**"]}`, "only the person can widen")
	c.call("task", `{"text": "also say goodbye", "continue": "greet-people"}`)
	open()
	if n := c.wait(`{"quiet": true}`); n.Status.Status != "paused" {
		t.Fatalf("before landing: %+v", n)
	}
	c.call("land", `{}`)
	if saw := repo.Git("show", "main:say-goodbye.txt"); !strings.Contains(saw, "greet-people.txt") {
		t.Errorf("the follow-up saw %q", saw)
	}
}

func TestAClientPicksAmongCandidates(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{
		".orch/config.yaml": "review: none\nagents: {one: {command: 'echo 1 >n; echo TASK_COMPLETE'}, two: {command: 'echo 2 >n; echo TASK_COMPLETE'}}\nvalidate: test -s n\n",
	})
	c := connect(t, repo)
	c.call("task", `{"text": "count", "agents": ["one", "two"]}`)
	for running := true; running; {
		running = c.wait(`{}`).Status.Status == "running"
	}
	c.call("pick", `{"worker": "count-two"}`)
	c.call("land", `{}`)
	if got := repo.Git("show", "main:n"); got != "2" {
		t.Errorf("%q landed, want the second candidate's work", got)
	}
}
