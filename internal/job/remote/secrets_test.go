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
	m.Git("switch", "-qc", "side")
	m.Write(orchtest.Files{"d": "coordinators-own\n"})
	m.Git("add", "d")
	m.Git("commit", "-qm", "Add d")
	m.Git("switch", "-q", "-")
	m.plan(`
worktrees: {copy: .env, setup: 'echo TOKEN=${DB_PASS%-*}-from-setup >e'}
workers:
  - {id: copied, run: cat .env | tee a, allowed_artifacts: a}
  - {id: unfinished, run: echo $DB_PASS >b; exit 1, allowed_artifacts: b}
  - {id: audited, run: echo $PLAIN | tee c, allowed_artifacts: c}
  - {id: adopted, branch: side, allowed_artifacts: d}
  - {id: prepared, run: echo more >>e, allowed_artifacts: e}
`)
	contains(t, "the output", m.Orch(1, "phase", "run").Stdout, "a holds API_KEY in .env", "b holds DB_PASS, so that work stays on one", "c holds GITHUB_PAT",
		"d holds GITHUB_PAT", "e holds TOKEN in e")
	contains(t, "the log", m.Orch(0, "log", "copied").Stdout, "API_KEY=***")
	if log := m.Orch(0, "log", "audited").Stdout; strings.Contains(log, "coordinators-own") {
		t.Errorf("the log holds the coordinator's secret:\n%s", log)
	}
	if sent := m.origin.Git("cat-file", "--batch", "--batch-all-objects"); strings.Contains(sent, "hush-") || strings.Contains(sent, "coordinators-own") {
		t.Error("a secret is on the git remote")
	}
	contains(t, "the machine's refs", w.clone.Git("log", "-p", "--glob=refs/orch"), "hush-copied", "hush-variable")
}
