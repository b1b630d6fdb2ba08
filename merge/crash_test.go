package merge_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

// landerVariable turns the test binary into a process that lands, to be killed.
const landerVariable = "ORCH_TEST_LAND_IN"

func landAsChild(dir string) int {
	repo, err := merge.OpenWith(context.Background(), merge.OpenOptions{Dir: dir, Env: []string{fmt.Sprint("LANDER=", os.Getpid())}})
	if err == nil {
		err = repo.Land(context.Background(), forward)
	}
	fmt.Println(err)
	return 1
}

// What a crash ends: the lander's process group, or as in a power cut git too.
const (
	killGroup = `{ test -z "$LANDER" || kill -9 -$LANDER; }`
	killAll   = `{ test -z "$LANDER" || kill -9 -$LANDER 0; }`
)

// crash lands in a child process that a trap kills at the given point.
func crash(t *testing.T, r *orchtest.Repo, point, kill string) {
	t.Helper()
	switch point {
	case "files":
		r.Git("config", "filter.trap.smudge", kill+"; cat")
	case "draft":
		hook(t, r, "post-index-change", kill)
	case "index":
		hook(t, r, "post-index-change", `test "$1" = 0 || `+kill)
	default:
		hook(t, r, "reference-transaction", `test "$1" != `+point+" || "+kill)
	}
	self, err := os.Executable()
	must(t, err)
	lander := r.Command(self)
	lander.Env = append(lander.Env, landerVariable+"="+r.Dir)
	lander.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if out, _ := lander.CombinedOutput(); lander.ProcessState.Exited() {
		t.Fatalf("the lander was not killed: %s", out)
	}
}

func TestLandFinishesAfterAKill(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"prepared", "draft", "files", "index", "committed"} {
		for victims, kill := range map[string]string{"group": killGroup, "git too": killAll} {
			t.Run(point+"/"+victims, func(t *testing.T) {
				t.Parallel()
				r := landable(t)
				sh(t, r, unrelatedWork)
				crash(t, r, point, kill)
				must(t, open(t, r.Dir).Land(t.Context(), forward))
				wantLanded(t, r, "to")
			})
		}
	}
}

func TestWorkDoneAfterAKillIsKept(t *testing.T) {
	t.Parallel()
	r := landable(t)
	sh(t, r, unrelatedWork)
	crash(t, r, "files", killAll)
	r.Write(files{"added": "ne", "changed": "new\nand mine\n"}) // torn by the crash; edited since
	repo := open(t, r.Dir)
	equal[error](t, "error", repo.Land(t.Context(), forward), &merge.ObstructedError{Dir: r.Dir, Paths: []string{"changed"}})
	equal(t, "the edit", r.Read("changed"), "new\nand mine\n")
	must(t, os.Remove(filepath.Join(r.Dir, "changed")))
	must(t, repo.Land(t.Context(), forward))
	wantLanded(t, r, "to")
}

func TestLandFinishesAfterAFilterFailed(t *testing.T) {
	t.Parallel()
	r := landable(t)
	sh(t, r, unrelatedWork+"; git config filter.trap.required true; git config filter.trap.clean cat; git config filter.trap.smudge false")
	repo := open(t, r.Dir)
	failsWith(t, repo.Land(t.Context(), forward), "smudge filter")
	r.Git("config", "filter.trap.smudge", "cat")
	must(t, repo.Land(t.Context(), forward))
	wantLanded(t, r, "to")
}

func TestAnotherLandingTakesAKilledOneBack(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"prepared", "draft", "files", "index"} {
		for victims, kill := range map[string]string{"group": killGroup, "git too": killAll} {
			t.Run(point+"/"+victims, func(t *testing.T) {
				t.Parallel()
				r := landable(t)
				other := sh(t, r, "git commit-tree -p from -m Other 'from^{tree}';"+unrelatedWork)
				before := sh(t, r, listing)
				crash(t, r, point, kill)
				must(t, open(t, r.Dir).Land(t.Context(), merge.LandOptions{Branch: "main", From: "from", To: other}))
				wantLanded(t, r, other)
				equal(t, "files", sh(t, r, listing), before)
			})
		}
	}
}

const listing = "find . -name .git -prune -o -print | sort"

func TestALandingThatFailsIsTakenBack(t *testing.T) {
	t.Parallel()
	r := landable(t)
	sh(t, r, unrelatedWork+"; git config filter.trap.required true; git config filter.trap.clean cat; git config filter.trap.smudge false")
	before := sh(t, r, snapshot+";"+listing)
	repo := open(t, r.Dir)
	failsWith(t, repo.Land(t.Context(), forward), "smudge filter")
	equal(t, "the checkout", sh(t, r, snapshot+";"+listing), before)
	equal(t, "landing", repo.Landing("main"), false)
}

func TestTakeBackLeavesWhatTheUserDidSince(t *testing.T) {
	t.Parallel()
	r := landable(t)
	crash(t, r, "files", killAll)
	sh(t, r, `rm -f .git/index.lock .git/HEAD.lock .git/refs/heads/main.lock
		echo mine >>changed; echo mine >file/b; echo mine >other; git commit -qm Mine other`)
	must(t, open(t, r.Dir).TakeBack(t.Context(), "main"))
	equal(t, "status", r.Git("status", "--porcelain", "--ignored", "-uall"), " M changed\n D file\n?? file/b")
	equal(t, "the edit", r.Read("changed"), "new\nmine\n")
}

func TestALandingThatTheUserClearedAwayIsDropped(t *testing.T) {
	t.Parallel()
	r := landable(t)
	crash(t, r, "files", killAll)
	other := sh(t, r, "rm .git/index.lock; git reset -q --hard; git clean -qfdx; git commit-tree -p from -m Other 'from^{tree}';"+unrelatedWork)
	must(t, open(t, r.Dir).Land(t.Context(), merge.LandOptions{Branch: "main", From: "from", To: other}))
	wantLanded(t, r, other)
}
