package e2e_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/orch/orch/internal/test/orchtest"
)

var (
	moments  = flag.Int("moments", 6, "at how many random moments to kill orch")
	seed     = flag.Uint64("seed", 1, "the seed of those moments")
	diskStep = flag.Int("disk-step", 7, "how many pages more each trial on a full disk has")
)

// mixedPlan has one of everything that a run can hold. Each worker signs the
// ledger when it starts. "retried" does better once it has had feedback, and
// "right" conflicts with "left", which keeping both sides settles.
const mixedPlan = `
validate: test ! -e bad/file || test ! -e lib/base
barrier_rules: {min_success_ratio: 0.5}
workers:
  - id: scout
    archetype: explorer
    run: echo scout >>~/ledger
  - id: left
    run: echo left >>~/ledger; setsid sleep 600 >/dev/null 2>&1 & echo left >>shared; echo base >lib/base; rm lib/old
    allowed_artifacts: [shared, lib/]
  - id: right
    run: echo right >>~/ledger; echo right >>shared
    allowed_artifacts: shared
    verification: grep -q right shared
  - id: retried
    run: echo retried >>~/ledger; cat lib/base >use; if grep -q 'try 4[2]' "$ORCH_PROMPT"; then echo 42 >>use; fi
    depends_on: left
    allowed_artifacts: use
    verification: grep -q 42 use || ! echo try $((6 * 7))
    max_attempts: 2
  - id: rogue
    run: echo rogue >>~/ledger; echo mine >mine/edited
    allowed_artifacts: rogue/
  - id: breaker
    run: echo breaker >>~/ledger; mkdir bad; echo bad >bad/file
    allowed_artifacts: bad/
  - id: docs
    archetype: synthesizer
    run: echo docs >>~/ledger; cat shared use >NOTES
    allowed_artifacts: NOTES
`

// event is what the tests need of a journal's line.
type event struct {
	Time                    time.Time
	Type, Job, Kind, Worker string
	Result                  struct{ Outcome string }
}

// trial is the mixed run in a busy checkout.
type trial struct {
	*project
	before string
	// cutShort counts, by worker, the attempts that a kill left unfinished.
	cutShort map[string]int
	counted  map[string]bool
	// renewed says that the next run gives failed workers another try, as it
	// does unless the last one was killed.
	renewed bool
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	p := newProject(t, busyFiles(orchtest.Files{"orch.yaml": mixedPlan, "shared": "start\n", "lib/old": "old\n"}), "--template=")
	t.Cleanup(p.killProcesses)
	p.makeBusy()
	return &trial{project: p, before: p.belongings(), cutShort: map[string]int{}, counted: map[string]bool{}}
}

func (tr *trial) events() (events []event) {
	content, _ := os.ReadFile(tr.journal())
	for line := range bytes.Lines(content) {
		var e event
		if bytes.HasSuffix(line, []byte("\n")) && json.Unmarshal(line, &e) == nil {
			events = append(events, e)
		}
	}
	return events
}

func (tr *trial) ledger() map[string]int {
	starts := map[string]int{}
	for worker := range strings.FieldsSeq(tr.sign("ledger")) {
		starts[worker]++
	}
	return starts
}

// undisturbed is what the mixed run comes to when nothing kills it.
type undisturbed struct {
	tree   string
	starts map[string]int
	// gaps holds the time before each event, and then that after the last.
	gaps []time.Duration
}

func runUndisturbed(t *testing.T) undisturbed {
	t.Helper()
	tr := newTrial(t)
	last := time.Now()
	tr.Orch(exitDegraded, "phase", "run")
	ended := event{Time: time.Now()}
	want := undisturbed{tree: tr.tree(), starts: tr.ledger()}
	for _, e := range append(tr.events(), ended) {
		want.gaps, last = append(want.gaps, max(0, e.Time.Sub(last))), e.Time
	}

	var outcomes []string
	for _, w := range tr.status().Workers {
		outcomes = append(outcomes, strings.TrimSpace(fmt.Sprintf("%s %s %d %s", w.ID, w.Status, w.Attempts, w.Reason)))
	}
	wantEqual(t, "workers", strings.Join(outcomes, ", "),
		"scout passed 1, left passed 1, right passed 1, retried passed 2, rogue failed 1 scope, breaker failed 1 validation, docs passed 1")
	wantEqual(t, "NOTES", tr.Read("NOTES"), "start\nleft\nright\nbase\n42\n")
	if t.Failed() {
		t.FailNow()
	}
	return want
}

// victim is what a kill takes.
type victim int

const (
	orchAlone  victim = iota
	wholeGroup        // as a CI runner kills a job
	everything        // as when a container stops
	victims
)

// kill reports false if orch had ended by itself.
func (tr *trial) kill(orch *background, who victim) bool {
	if who == orchAlone {
		orch.signal(syscall.SIGKILL)
	} else {
		orch.signalGroup(syscall.SIGKILL)
	}
	if who == everything {
		tr.killProcesses()
	}
	<-orch.done
	if code := orch.ProcessState.ExitCode(); code != -1 && code != exitDegraded {
		tr.t.Fatalf("orch exited %d before the kill:\n%s", code, &orch.output)
	}
	return !orch.ProcessState.Exited()
}

// takeStock notes which work the journal does not have as done. Only that may be done again.
func (tr *trial) takeStock() {
	open := map[string]string{}
	for _, e := range tr.events() {
		switch {
		case e.Type == "job_started" && e.Kind == "work":
			open[e.Job] = e.Worker
		case e.Type == "committed", e.Type == "job_finished" && e.Result.Outcome != "interrupted":
			delete(open, e.Job)
		case e.Type == "landed":
			tr.renewed = true
		}
	}
	for job, worker := range open {
		if !tr.counted[job] {
			tr.counted[job] = true
			tr.cutShort[worker]++
		}
	}
}

func (tr *trial) wantRecovery(want undisturbed) {
	t := tr.t
	t.Helper()
	out := tr.Orch(exitDegraded, "phase", "run")
	wantEqual(t, "tree", tr.tree(), want.tree)
	for worker, starts := range tr.ledger() {
		renewed := tr.renewed && (worker == "rogue" || worker == "breaker")
		if most := want.starts[worker] + tr.cutShort[worker]; starts > most && !renewed {
			t.Errorf("%s ran %d times, want at most %d", worker, starts, most)
		}
	}
	wantEqual(t, "the user's files", tr.belongings(), tr.before)
	wantEqual(t, "git's lock files", tr.sh(`find .git -name '*.lock' ! -path '.git/orch/*'`), "")
	tr.wantSound()
	tr.wantNoProcess()
	if t.Failed() {
		t.Logf("the run after the kill said:\n%s%s", out.Stderr, out.Stdout)
	}
}

// killAtEvent kills orch when its journal has n events, before it has acted on
// the last. Orch acts on an event only once it has printed it, so a pipe that
// holds a single write stops it there.
func (tr *trial) killAtEvent(n int, who victim) {
	var ends [2]int
	tr.must(unix.Pipe2(ends[:], unix.O_DIRECT|unix.O_CLOEXEC))
	_, err := unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, os.Getpagesize())
	tr.must(err)
	events, stdout := os.NewFile(uintptr(ends[0]), "events"), os.NewFile(uintptr(ends[1]), "stdout")
	defer events.Close()
	orch := tr.start(stdout, "phase", "run", "--events")
	tr.must(stdout.Close())

	packet := make([]byte, os.Getpagesize())
	for read := 0; !orch.ended(); {
		// A long event takes several writes.
		if waiting, _ := unix.IoctlGetInt(ends[0], unix.TIOCINQ); read < n-2 || waiting == len(packet) {
			size, _ := events.Read(packet)
			read += bytes.Count(packet[:size], []byte("\n"))
		} else if content, _ := os.ReadFile(tr.journal()); bytes.Count(content, []byte("\n")) < n {
			time.Sleep(2 * time.Millisecond)
		} else {
			break
		}
	}
	tr.kill(orch, who)
}

// tearJournal cuts off the events that shared a write with the nth, in the
// middle of the first of them, as a power cut may.
func (tr *trial) tearJournal(n int) {
	content, err := os.ReadFile(tr.journal())
	tr.must(err)
	if lines := slices.Collect(bytes.Lines(content)); len(lines) > n {
		tr.must(os.Truncate(tr.journal(), int64(len(slices.Concat(lines[:n]...))+len(lines[n])/2)))
	}
}

func TestKillAtEveryEvent(t *testing.T) {
	t.Parallel()
	want := runUndisturbed(t)
	for n := 1; n < len(want.gaps); n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t)
			tr.killAtEvent(n, victim(n)%victims)
			tr.tearJournal(n)
			tr.takeStock()
			tr.wantRecovery(want)
		})
	}
}

// moment is a point of the undisturbed run. It counts from the event before
// it, so that it stays in place when the machine's load changes.
type moment struct {
	events int
	delay  time.Duration
}

func (u undisturbed) randomMoment(random *rand.Rand) (m moment) {
	var total time.Duration
	for _, gap := range u.gaps {
		total += gap
	}
	for m.delay = time.Duration(random.Float64() * float64(total)); m.delay > u.gaps[m.events]; m.events++ {
		m.delay -= u.gaps[m.events]
	}
	return m
}

func (tr *trial) runUntil(m moment) *background {
	events, stdout, err := os.Pipe()
	tr.must(err)
	tr.t.Cleanup(func() { _ = events.Close() })
	orch := tr.start(stdout, "phase", "run", "--events")
	tr.must(stdout.Close())
	lines := bufio.NewReader(events)
	for range m.events {
		_, _ = lines.ReadBytes('\n')
	}
	go io.Copy(io.Discard, lines) //nolint:errcheck // it ends with orch
	time.Sleep(m.delay)
	return orch
}

func (tr *trial) killAt(m moment, who victim) bool {
	killed := tr.kill(tr.runUntil(m), who)
	tr.takeStock()
	return killed
}

// TestKillAtRandomMoments is what `make crash` runs with -moments=1000.
func TestKillAtRandomMoments(t *testing.T) {
	t.Parallel()
	want := runUndisturbed(t)
	var recovered, twice atomic.Int64
	t.Cleanup(func() {
		t.Logf("recovered from %d kills; %d of the recoveries were killed too", recovered.Load(), twice.Load())
	})
	for i := range *moments {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*seed, uint64(i)))
			who, again := victim(random.IntN(int(victims))), random.IntN(4) == 0
			tr := newTrial(t)
			for !tr.killAt(want.randomMoment(random), who) { // too late: that does not count
				tr = newTrial(t)
			}
			if early := (moment{random.IntN(3), time.Duration(random.Float64() * float64(want.gaps[0]))}); again && tr.killAt(early, who) {
				twice.Add(1)
			}
			if tr.wantRecovery(want); !t.Failed() {
				recovered.Add(1)
			}
		})
	}
}
