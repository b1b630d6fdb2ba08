package remote_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestAMessageReachesAJobOnAnotherMachine(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), orchtest.Files{"agent.sh": `
if grep -q 'no globals'; then
	echo told >>w.txt
	echo TASK_COMPLETE
else
	echo before >w.txt
	echo x >"$SIGNS/started"
	` + untilGo + `
fi
`})
	w := m.addMachine("one", 1)
	m.plan(`
review: none
agents: {slow: {command: sh agent.sh}}
workers: [{id: w, agent: slow, goal: Write, allowed_artifacts: w.txt, max_attempts: 1}]`)
	run := m.startRun()
	m.awaitSign("started")
	m.Orch(0, "tell", "w", "no globals")
	run.exits(t, 0)

	if got := m.Git("show", "main:w.txt"); got != "before\ntold" {
		t.Errorf("landed %q, want the files from before the message, and the answer to it", got)
	}
	if got := m.status().Workers[0]; got.Attempts != 1 || len(got.Messages) != 1 || !got.Messages[0].Delivered {
		t.Errorf("the worker took %d attempts and has the messages %+v, want one of each, delivered", got.Attempts, got.Messages)
	}
	m.wantLandedOnce("w")
	if refs := w.clone.Git("for-each-ref", "refs/orch"); strings.Contains(refs, "told") {
		t.Errorf("the machine's clone holds:\n%s", refs)
	}
}
