package e2e_test

import (
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// pausedRun returns a run that only has to land. Scripts find its journal in $journal.
func pausedRun(t *testing.T) *project {
	t.Helper()
	p := newProject(t, orchtest.Files{"orch.yaml": "workers: [{id: work, run: echo work >>~/ledger; echo >work, allowed_artifacts: work}]"})
	p.Orch(0, "phase", "run", "--no-land")
	p.Env = append(p.Env, "journal="+p.journal())
	return p
}

func TestATornLastLineIsDropped(t *testing.T) {
	t.Parallel()
	for name, tail := range map[string]string{"cut short": `{"time":"20`, "zeros": `\0\0\0\0`, "old data": `stale\n`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := pausedRun(t)
			p.sh(`printf '` + tail + `' >>"$journal"`)
			wantEqual(t, "status", p.status().Status, "paused")
			p.Orch(0, "phase", "run")
			wantEqual(t, "status", p.status().Status, "landed")
			wantEqual(t, "ledger", p.sign("ledger"), "work\n")
		})
	}
}

func TestANewerJournalIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	p := pausedRun(t)
	p.sh(`sed '1s/"version":1/"version":99/' "$journal" >~/newer; printf '{"torn' >>~/newer; cp ~/newer "$journal"`)
	refs := p.Git("for-each-ref")
	for _, command := range []string{"phase run", "status", "land", "abort", "undo", "clean --force"} {
		wantContains(t, p.shExits(exitUsage, "orch "+command).Stderr, "newer orch", "upgrade orch")
	}
	p.sh(`cmp ~/newer "$journal"`)
	wantEqual(t, "refs", p.Git("for-each-ref"), refs)
}

func TestADamagedJournalStopsOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"1", "3"} {
		t.Run("line "+line, func(t *testing.T) {
			t.Parallel()
			p := pausedRun(t)
			p.sh(`sed '` + line + `s/.$//' "$journal" >~/damaged; cp ~/damaged "$journal"`)
			wantContains(t, p.says(exitUsage, "phase", "run"), "journal.jsonl:"+line, "damaged", "--fresh")
			p.sh("orch phase run --fresh --no-land; orch runs; orch land; orch phase run; orch undo")
			wantContains(t, p.says(0, "clean"), "Kept", "damaged")
			p.sh(`cmp ~/damaged "$journal"; orch clean --force; test ! -e "$journal"`)
			wantEqual(t, "refs", p.Git("for-each-ref", "--format=%(refname)"), "refs/heads/main")
		})
	}
}
