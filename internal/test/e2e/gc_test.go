package e2e_test

import (
	"fmt"
	"os/exec"
	"sync"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// collectedProject has a run that writes objects in each way that a run can: task
// commits, merges for a dependent and for the result, a conflict that is
// resolved, and the merge report.
func collectedProject(t *testing.T, history string) *project {
	t.Helper()
	return newProject(t, orchtest.Files{"lock": "0\n", "orch.yaml": `
validate: test ! -e a/f || cat b/f c/f
merge: {history: ` + history + `, output_artifacts: [report.md], regenerate: [{paths: [lock], run: cat a/f b/f >lock}]}
workers:
- {id: a, allowed_artifacts: [a/, lock], run: mkdir a; echo a >a/f; echo a >lock, verification: test -f a/f}
- {id: b, allowed_artifacts: [b/, lock], run: mkdir b; echo b >b/f; echo b >lock}
- {id: d, allowed_artifacts: [d], run: echo d >d}
- {id: c, allowed_artifacts: [c/], depends_on: [a, d], run: mkdir c; cat a/f d >c/f}
`})
}

func (p *project) wantCollectedRunLands() {
	p.t.Helper()
	p.Orch(0, "phase", "run", "--no-land")
	p.Orch(0, "land")
	wantEqual(p.t, "what landed", p.sh("git status --porcelain; test -s report.md; echo $(cat lock c/f)"), "a b a d")
	p.sh("git update-ref refs/remotes/origin/main main; orch undo") // pushed, so it is reverted
	wantEqual(p.t, "after undo", p.sh("git status --porcelain; echo $(ls) $(cat lock)"), "lock orch.yaml 0")
}

func TestGCAfterEachWriteTakesNothing(t *testing.T) {
	t.Parallel()
	for _, history := range []string{"merge", "linear"} {
		t.Run(history, func(t *testing.T) {
			t.Parallel()
			p := collectedProject(t, history)
			git, err := exec.LookPath("git")
			p.must(err)
			// This git is followed by a person's gc, which fails if another is running.
			p.WriteScript(".git/collecting", fmt.Sprintf(`'%[1]s' "$@"; code=$?
				case " $* " in *" commit-tree "*|*" merge-tree "*|*" update-index "*|*" write-tree "*|*" hash-object "*)
					env -i PATH='%[3]s' '%[1]s' -C '%[2]s' gc -q --prune=now </dev/null >/dev/null 2>&1 && echo >>~/collected
				esac; exit $code`, git, p.Dir, p.sh("echo $PATH")))
			p.provide("git", p.Dir+"/.git/collecting")
			p.wantCollectedRunLands()
			p.awaitSign("collected")
			p.wantSound()
		})
	}
}

// While a gc runs, new objects enter the repository by another way: in a pack.
func TestARunBesideAGCLeavesOutNoObject(t *testing.T) {
	t.Parallel()
	for _, history := range []string{"merge", "linear"} {
		t.Run(history, func(t *testing.T) {
			t.Parallel()
			p := collectedProject(t, history)
			p.sh("touch .git/gc.pid")
			p.wantCollectedRunLands()
			p.wantSound()
		})
	}
}

func TestGCInALoopTakesNothing(t *testing.T) {
	t.Parallel()
	p := collectedProject(t, "merge")
	loop := p.Command("sh", "-c", "until test -e ~/enough; do git gc -q --prune=now; done")
	p.must(loop.Start())
	stop := sync.OnceFunc(func() {
		p.Run("touch", p.Home+"/enough")
		_ = loop.Wait()
	})
	defer stop()
	p.wantCollectedRunLands()
	stop()
	p.wantSound()
}

func TestACommitThatGCTakesGoesThroughTheHooksAgain(t *testing.T) {
	t.Parallel()
	// As a gc does that began before there was a commit.
	const prune = `test ! -e ~/pruned || exit 0; touch ~/pruned
		rm -f "$(git rev-parse --git-path objects)/$(git rev-parse %s | sed 's,..,&/,')"`
	for _, object := range []string{"HEAD", "HEAD^{tree}", "HEAD:a"} {
		t.Run(object, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, orchtest.Files{"orch.yaml": "workers: [{id: w, allowed_artifacts: a, run: echo rough >a}]"})
			p.WriteScript(".git/hooks/pre-commit", "echo formatted >>a; git add a")
			p.WriteScript(".git/hooks/post-commit", fmt.Sprintf(prune, object))
			p.Orch(0, "phase", "run")
			wantEqual(t, "what landed", p.sh("test -e ~/pruned; cat a"), "rough\nformatted")
			p.wantSound()
		})
	}
}
