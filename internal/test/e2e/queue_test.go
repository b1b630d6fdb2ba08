package e2e_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/orch/orch/internal/run/queue"
	"github.com/orch/orch/internal/test/orchtest"
)

var (
	submitters = flag.Int("submitters", 4, "how many callers share the queue while they are killed")
	kills      = flag.Int("kills", 6, "how often one of them is killed")
	killSeed   = flag.Uint64("kill-seed", 1, "the seed of those kills")
)

// noneIsBad signs $HOME/checks with the tree, waits until the test lets it go on,
// and writes the tree to $HOME/passed unless it has a file called bad.
const noneIsBad = `git rev-parse HEAD^{tree} >>~/checks; ` + hold + `; ! ls */bad && git rev-parse HEAD^{tree} >>~/passed`

// queueProject has a branch for each name, which adds NAME/file or, if the name starts with "bad", NAME/bad.
func queueProject(t *testing.T, names ...string) *project {
	t.Helper()
	p := newProject(t, orchtest.Files{"README": "hi\n", ".orch/config.yaml": "sandbox: off\n"})
	p.sh(`for b in ` + strings.Join(names, " ") + `; do
		git switch -qc $b main; mkdir $b; case $b in bad*) f=bad;; *) f=file;; esac
		echo $b >$b/$f; git add $b; git commit -qm $b
	done; git switch -q main`)
	return p
}

func (p *project) queue() (status queue.Status) {
	p.t.Helper()
	p.must(json.Unmarshal([]byte(p.Orch(0, "queue", "--json").Stdout), &status))
	return status
}

// awaitQueue waits for the queue to read as want, such as "a checking, b waiting".
func (p *project) awaitQueue(want string) {
	p.t.Helper()
	var got string
	if !eventually(func() bool {
		var entries []string
		for _, e := range p.queue().Entries {
			entries = append(entries, strings.Join(e.Work, "+")+" "+string(e.State))
		}
		got = strings.Join(entries, ", ")
		return got == want
	}) {
		p.t.Fatalf("the queue is %q, want %q", got, want)
	}
}

// lineUp submits the branches in order. The first is being checked, and the others wait.
func (p *project) lineUp(names ...string) map[string]*background {
	p.t.Helper()
	callers, want := map[string]*background{}, names[0]+" checking"
	for i, name := range names {
		callers[name] = p.start(nil, "merge", name, "--validate", noneIsBad)
		p.t.Cleanup(func() { callers[name].signalGroup(syscall.SIGKILL) })
		if i > 0 {
			want += ", " + name + " waiting"
		}
		p.awaitQueue(want)
	}
	p.awaitSign("started")
	return callers
}

func (p *project) landedDirs() string {
	return strings.Join(strings.Fields(p.Git("ls-tree", "-d", "--name-only", "main"))[1:], " ")
}

// wantOnlyPassedTrees holds each tree that the target has had to the checks' own record.
func (p *project) wantOnlyPassedTrees() {
	p.t.Helper()
	trees := strings.Fields(p.Git("log", "--walk-reflogs", "--format=%T", "main"))
	for _, tree := range trees[:len(trees)-1] {
		if !strings.Contains(p.sign("passed"), tree) {
			p.t.Errorf("the target has been at tree %s, which never passed", tree)
		}
	}
}

func TestQueueSharesChecksAndGivesEachItsOwnVerdict(t *testing.T) {
	t.Parallel()
	p := queueProject(t, "a", "b", "c", "bad", "d", "e")
	callers := p.lineUp("a", "b", "c", "bad", "d", "e")
	wantContains(t, p.says(0, "queue"), "TARGET PLACE RUN STATE WORK", "checking a", "waiting bad")
	p.letGo()

	wantContains(t, callers["bad"].exits(exitRefused), "number 4 in the queue for main", "breaks the merged tree")
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		wantContains(t, callers[name].exits(0), "landed on main")
	}
	wantEqual(t, "landed", p.landedDirs(), "a b c d e")
	p.wantOnlyPassedTrees()
	checks := strings.Fields(p.sign("checks"))
	wantEqual(t, "checks", len(checks), 5) // a; all; b c; b c bad; d e
	wantEqual(t, "trees checked", len(slices.Compact(slices.Sorted(slices.Values(checks)))), 5)
	wantEqual(t, "history", p.Git("log", "--first-parent", "--merges", "--format=%s", "main"), "Merge branch 'e'\nMerge branch 'd'\nMerge branch 'c'\nMerge branch 'b'\nMerge branch 'a'")
	wantContains(t, p.says(0, "queue"), "Nothing waits.", "validation breaks the merged tree")
	wantEqual(t, "ejected", p.queue().Ejected[0].Work, "bad")

	// d and e landed together, so an undo has to know whose it is.
	wantContains(t, p.says(exitUsage, "undo"), "say which run", "Merge d into main", "Merge e into main")
	p.Git("worktree", "add", "-q", p.beside("d"), "d")
	p.in(p.beside("d")).says(0, "undo")
	wantEqual(t, "after the undo", p.landedDirs(), "a b c e")
	wantEqual(t, "the checkout", p.Git("status", "--short"), "")
}

func TestQueueNamesACommitMadeWhileItsBranchWaited(t *testing.T) {
	t.Parallel()
	p := queueProject(t, "a", "b", "c")
	callers := p.lineUp("a", "b", "c")
	p.sh(`git worktree add -q ../b b; cd ../b; echo later >b/file; git commit -qam Later`)
	p.letGo()
	wantContains(t, callers["b"].exits(0), "b moved to", "does not land")
	callers["a"].exits(0)
	callers["c"].exits(0)
	wantEqual(t, "landed", p.Git("show", "main:b/file"), "b")
}

func TestQueueEntryIsWithdrawnOrPutFirst(t *testing.T) {
	t.Parallel()
	p := queueProject(t, "a", "b", "c", "d")
	callers := p.lineUp("a", "b", "c", "d")
	wantContains(t, p.says(exitUsage, "queue", "first", "nobody"), `nothing called "nobody" waits`)
	wantContains(t, p.says(0, "queue", "first", "d"), "number 2")
	wantContains(t, p.says(0, "queue", "withdraw", "b"), "Withdrew")
	wantContains(t, callers["b"].exits(exitRefused), "aborted: taken out of the queue")
	p.awaitQueue("a checking, d waiting, c waiting")

	// The others take over from a caller that is killed in its check.
	callers["a"].signalGroup(syscall.SIGKILL)
	p.awaitQueue("d checking, c checking")
	p.letGo()
	callers["c"].exits(0)
	callers["d"].exits(0)
	wantEqual(t, "history", p.Git("log", "--first-parent", "--merges", "--format=%s", "main"), "Merge branch 'c'\nMerge branch 'd'")
}

func TestQueueHoldsEachEntryToItsOwnValidate(t *testing.T) {
	t.Parallel()
	p := queueProject(t, "a", "b", "picky")
	callers := p.lineUp("a", "b")
	picky := p.start(nil, "merge", "picky", "--validate", "test ! -e picky")
	p.awaitQueue("a checking, b waiting, picky waiting")
	p.letGo()
	picky.exits(exitRefused)
	callers["b"].exits(0)
	wantEqual(t, "landed", p.landedDirs(), "a b")
}

func TestFileInTheWayStopsOnlyItsOwnEntry(t *testing.T) {
	t.Parallel()
	p := queueProject(t, "a", "b", "c")
	p.sh("mkdir b; echo mine >b/file")
	callers := p.lineUp("a", "b", "c")
	p.letGo()
	wantContains(t, callers["b"].exits(exitWaiting), "would overwrite your files")
	callers["c"].exits(0)
	wantEqual(t, "landed", p.landedDirs(), "a c")
	wantEqual(t, "the person's file", p.sh("cat b/file"), "mine")
}

// Each caller that is killed or interrupted is started again, as its user would do.
func TestSubmittersKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(*killSeed, 0))
	for left := *kills; left > 0 && !t.Failed(); {
		left -= killSubmitters(t, r, left)
	}
}

// killSubmitters returns how many kills it had time for before all callers had ended.
func killSubmitters(t *testing.T, r *rand.Rand, most int) (killed int) {
	t.Helper()
	var names, good []string
	for i := range *submitters {
		if i%16 == 2 {
			names = append(names, fmt.Sprintf("bad%02d", i))
		} else {
			names, good = append(names, fmt.Sprintf("b%02d", i)), append(good, fmt.Sprintf("b%02d", i))
		}
	}
	p := queueProject(t, names...)
	p.letGo()
	submit := func(i int) *background {
		caller := p.start(nil, "merge", names[i], "--validate", noneIsBad)
		t.Cleanup(func() { caller.signalGroup(syscall.SIGKILL) })
		return caller
	}
	callers := make([]*background, len(names))
	for i := range callers {
		callers[i] = submit(i)
	}

	dying := map[int]bool{}
	for ; killed < most; killed++ {
		p.awaitMoment(r, callers)
		var live []int
		for i := range callers {
			if dying[i] && callers[i].ended() {
				callers[i], dying[i] = submit(i), false
			} else if !dying[i] && !callers[i].ended() {
				live = append(live, i)
			}
		}
		if len(live) == 0 {
			break
		}
		victim := p.chooseVictim(r, live, names)
		callers[victim].signalGroup([]syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT}[r.IntN(3)])
		dying[victim] = true
	}
	for i := range callers {
		if dying[i] {
			<-callers[i].done
			callers[i] = submit(i)
		}
	}
	for i, caller := range callers {
		if slices.Contains(good, names[i]) {
			caller.exits(0)
		} else {
			caller.exits(exitRefused)
		}
	}
	t.Logf("%d submitters, %d kills, %d checks begun", len(names), killed, len(strings.Fields(p.sign("checks"))))
	wantEqual(t, "landed", p.landedDirs(), strings.Join(good, " "))
	wantEqual(t, "merges", len(strings.Fields(p.Git("rev-list", "--merges", "main"))), len(good))
	wantEqual(t, "entries left", len(p.queue().Entries), 0)
	wantEqual(t, "the checkout", p.Git("status", "--short"), "")
	p.wantOnlyPassedTrees()
	p.wantSound()
	return killed
}

// awaitMoment lets the runs record a few more events, unless all have ended. A kill
// makes each caller record some, so more callers get more room to go on.
func (p *project) awaitMoment(r *rand.Rand, callers []*background) {
	size, _ := p.journals()
	for until := size + r.Int64N(int64(3000+400*len(callers))); size <= until; size, _ = p.journals() {
		if !slices.ContainsFunc(callers, func(caller *background) bool { return !caller.ended() }) {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// chooseVictim prefers the caller that recorded the last event, since most others only wait.
func (p *project) chooseVictim(r *rand.Rand, live []int, names []string) int {
	_, latest := p.journals()
	content, _ := os.ReadFile(latest)
	busy := slices.IndexFunc(live, func(i int) bool { return strings.Contains(string(content), "Merge "+names[i]+" into") })
	if busy >= 0 && r.IntN(2) == 0 {
		return live[busy]
	}
	return live[r.IntN(len(live))]
}

// journals returns the size of all journals, and the path of the one that was written last.
func (p *project) journals() (size int64, latest string) {
	paths, _ := filepath.Glob(filepath.Join(p.Dir, ".git", "orch", "runs", "*", "journal.jsonl"))
	var written time.Time
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			if size += info.Size(); info.ModTime().After(written) {
				written, latest = info.ModTime(), path
			}
		}
	}
	return size, latest
}
