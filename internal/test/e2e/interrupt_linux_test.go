package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// The first attempt of "slow" leaves a file, a daemon that ignores SIGTERM and
// writes on, and itself.
const slowPlan = `
worktrees:
  setup: echo "up $ORCH_WORKER_ID $ORCH_ATTEMPT $DATABASE" >>~/services
  teardown: [echo junk >junk, 'echo "down $ORCH_WORKER_ID $ORCH_ATTEMPT $DATABASE" >>~/services']
workers:
  - {id: quick, run: echo quick >>~/ledger; echo >quick, allowed_artifacts: quick}
  - id: slow
    depends_on: quick
    env: {DATABASE: shop}
    allowed_artifacts: slow
    run: |
      if test $ORCH_ATTEMPT = 1; then
        echo half >draft
        setsid sh -c 'trap "" TERM; while :; do echo >>noise; echo >~/started; sleep 0.02; done' >/dev/null 2>&1 &
        sleep 600
      fi
      echo done >slow
`

func TestWorkInProgressIsSavedAndItsProcessesEnd(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		signal syscall.Signal
		exit   int
		next   string
	}{
		{"Ctrl-C", syscall.SIGINT, 130, "true"},
		{"SIGTERM", syscall.SIGTERM, 143, "true"},
		{"SIGHUP", syscall.SIGHUP, 129, "true"},
		{"kill, then run", syscall.SIGKILL, -1, "orch phase run"},
		{"kill, then abort", syscall.SIGKILL, -1, "orch abort"},
		{"kill, then clean", syscall.SIGKILL, -1, "orch clean"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, orchtest.Files{"orch.yaml": slowPlan})
			t.Cleanup(p.killProcesses)
			orch := p.start(nil, "phase", "run")
			p.awaitSign("started")
			orch.signalGroup(c.signal)
			if out := orch.exits(c.exit); c.exit > 0 {
				wantContains(t, out, "nterrupted", "orch phase run")
			}
			status := p.status()
			wantEqual(t, "status", status.Status, "interrupted")

			p.sh(c.next)
			p.wantNoProcess()
			wantEqual(t, "saved files", p.sh("echo $(git ls-tree --name-only refs/orch/"+status.RunID+"/slow/1)"), "draft noise orch.yaml quick")
			wantEqual(t, "teardowns", strings.Count(p.sign("services"), "down slow 1 shop\n"), 1)

			p.Orch(0, "phase", "run")
			wantEqual(t, "files", p.sh("echo *"), "orch.yaml quick slow")
			wantEqual(t, "ledger", p.sign("ledger"), "quick\n")
			wantEqual(t, "teardowns", strings.Count(p.sign("services"), "down"), strings.Count(p.sign("services"), "up"))
		})
	}
}

// A terminal sends Ctrl-C to the git commands that orch has running too.
func TestCtrlCAtRandomMoments(t *testing.T) {
	t.Parallel()
	want := runUndisturbed(t)
	for i := range *moments {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t)
			orch := tr.runUntil(want.randomMoment(rand.New(rand.NewPCG(*seed, uint64(i)))))
			orch.signalGroup(syscall.SIGINT)
			<-orch.done
			// It may come before orch has a handler, or too late.
			if code := orch.ProcessState.ExitCode(); code != -1 && code != exitDegraded {
				orch.exits(130)
			}
			tr.takeStock()
			tr.renewed = true
			tr.wantRecovery(want)
		})
	}
}

func twoFileProject(t *testing.T) *project {
	t.Helper()
	p := newProject(t, orchtest.Files{
		"orch.yaml":      "workers:\n- {id: work, run: echo new >a; echo new >b, allowed_artifacts: [a, b]}\n",
		".gitattributes": "b filter=slow\n", "a": "old\n", "b": "old\n",
	})
	t.Cleanup(p.killProcesses)
	return p
}

// killBetweenFiles kills orch when it has written a to the user's checkout, but not b.
func (p *project) killBetweenFiles(args ...string) {
	p.t.Helper()
	p.Git("config", "filter.slow.smudge", fmt.Sprintf(`if test "$PWD" = %q; then %s; fi; cat`, p.Dir, hold))
	// Otherwise git writes b after all if the filter is killed before it is.
	p.sh("git config filter.slow.required true; git config filter.slow.clean cat")
	orch := p.start(nil, args...)
	p.awaitSign("started")
	orch.signalGroup(syscall.SIGKILL)
	p.killProcesses()
	orch.exits(-1)
	p.letGo()
	p.sh("test -f a; test ! -f b")
}

func TestAHalfLandedRunIsNotAbandoned(t *testing.T) {
	t.Parallel()
	p := twoFileProject(t)
	p.killBetweenFiles("phase", "run")
	wantContains(t, p.says(exitUsage, "abort", "work"), "landing", "orch land")
	wantContains(t, p.says(exitUsage, "abort"), "landing", "orch land")
	wantContains(t, p.says(exitUsage, "phase", "run", "--fresh"), "landing", "orch land")
	wantContains(t, p.says(0, "clean", "--force"), "landing", "orch land")
	p.Orch(0, "land")
	wantEqual(t, "checkout", p.sh("git status --porcelain; cat a b"), "new\nnew")
}

func TestAPlanThatChangedAfterHalfALandingIsCarriedOut(t *testing.T) {
	t.Parallel()
	p := twoFileProject(t)
	p.killBetweenFiles("phase", "run")
	p.sh("echo '- {id: more, run: cat a b >c, allowed_artifacts: c}' >>orch.yaml; orch phase run")
	wantEqual(t, "checkout", p.sh("git status --porcelain; cat c"), " M orch.yaml\nnew\nnew")
}

func TestAKilledUndoIsFinished(t *testing.T) {
	t.Parallel()
	p := twoFileProject(t)
	p.sh("orch phase run; git commit -q --allow-empty -m Later")
	p.killBetweenFiles("undo")
	p.sh("GIT_COMMITTER_DATE='2001-01-01 00:00' orch undo")
	wantEqual(t, "checkout", p.sh("git status --porcelain; cat a b"), "old\nold")
}
