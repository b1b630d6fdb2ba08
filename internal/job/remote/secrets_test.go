package remote_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestASecretInAnotherMachinesWorkIsRefused(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), orchtest.Files{".gitignore": ".env\n"})
	w := m.addMachine("one", 1, "DB_PASS=hush-variable", "PLAIN=coordinators-own")
	w.clone.Write(orchtest.Files{".env": "API_KEY=hush-copied\n"})
	m.Env = append(m.Env, "GITHUB_PAT=coordinators-own")
	m.plan(`
worktrees: {copy: .env}
workers:
  - {id: copied, run: cat .env | tee a, allowed_artifacts: a}
  - {id: unfinished, run: echo $DB_PASS >b; exit 1, allowed_artifacts: b}
  - {id: audited, run: echo $PLAIN | tee c, allowed_artifacts: c}
`)
	contains(t, "the output", m.Orch(1, "phase", "run").Stdout, "a holds API_KEY in .env", "b holds DB_PASS, so that work stays on one", "c holds GITHUB_PAT")
	contains(t, "the log", m.Orch(0, "log", "copied").Stdout, "API_KEY=***")
	if log := m.Orch(0, "log", "audited").Stdout; strings.Contains(log, "coordinators-own") {
		t.Errorf("the log holds the coordinator's secret:\n%s", log)
	}
	if strings.Contains(m.origin.Git("cat-file", "--batch", "--batch-all-objects"), "hush-") {
		t.Error("a secret of the machine is on the git remote")
	}
	contains(t, "the machine's refs", w.clone.Git("log", "-p", "--glob=refs/orch"), "hush-copied", "hush-variable")
}
