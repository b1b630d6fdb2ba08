package tui_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

// terminal is a shell in a tmux server of the test's own.
type terminal struct {
	t            *testing.T
	repo         *orchtest.Repo
	tmux, socket string
}

func newTerminal(t *testing.T, r *orchtest.Repo) *terminal {
	t.Helper()
	orchtest.Binary(t, "orch")
	// A socket's path must be shorter than t.TempDir's can be.
	dir, err := os.MkdirTemp("", "tmux") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{t: t, repo: r, tmux: orchtest.Need(t, "tmux"), socket: filepath.Join(dir, "s")}
	// In the foreground, the server ends with the test.
	server := r.Command(term.tmux, "-S", term.socket, "-f", os.DevNull, "-u", "-D")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Wait()
		_ = os.RemoveAll(dir)
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if r.Run(term.tmux, "-S", term.socket, "-N", "new-session", "-d", "-x", "80", "-y", "24", "env", "PS1=ready: ", "sh").Code == 0 {
			break
		}
	}
	term.await("ready:")
	return term
}

func (term *terminal) run(args ...string) string {
	term.t.Helper()
	exit := term.repo.Run(term.tmux, append([]string{"-S", term.socket, "-u"}, args...)...)
	if exit.Code != 0 {
		term.t.Fatalf("tmux %s: %s", args[0], exit.Stderr)
	}
	return exit.Stdout
}

func (term *terminal) press(keys ...string) {
	term.t.Helper()
	term.run(append([]string{"send-keys"}, keys...)...)
}

func (term *terminal) resize(width, height int) {
	term.t.Helper()
	term.run("resize-window", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height))
}

// await waits for the screen to fit all patterns at once.
func (term *terminal) await(patterns ...string) {
	term.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		screen, missing := term.run("capture-pane", "-p"), ""
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)" + pattern).MatchString(screen) {
				missing = pattern
			}
		}
		if missing == "" {
			return
		} else if time.Now().After(deadline) {
			term.t.Fatalf("the screen never showed %s:\n%s", missing, screen)
		}
	}
}

const smallPlan = `goal: Limit the rate
workers:
  - {id: slow, run: sh slow.sh, allowed_artifacts: [a]}
  - {id: quick, run: echo brisk >b, allowed_artifacts: [b]}
  - {id: curious, run: sh ask.sh, allowed_artifacts: [c]}
`

func TestDrivingARun(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, orchtest.Files{
		"orch.yaml": smallPlan,
		"slow.sh":   `printf 'from the log\033[2J\n'; orch signal progress 'Half way'; exec sleep 3600`,
		"ask.sh":    `if grep -q 8080 "$ORCH_PROMPT"; then echo 8080 >c; else orch signal blocked 'Which port?'; fi`,
	})
	term := newTerminal(t, r)
	term.press(`before=$(stty -g); trap : INT; orch phase run; echo "exit $?"; [ "$(stty -g)" = "$before" ] && echo restored`, "Enter")
	term.await(`● build`, `1/3 passed, 1 blocked, 1 running`, `● slow +running +1 +\w+ +Half way`, `› \? curious +blocked .*Which port\?`, `a answer`)

	term.press("a", "Use 80800", "BSpace")
	term.await(`^Answer: Use 8080$`)
	term.press("Enter")
	term.await(`✓ curious +passed`)
	term.press("g", "j", "d")
	term.await(`^Diff of quick`, `\+brisk`)
	term.press("q", "k", "l")
	term.await(`^Log of slow`, `^from the log\\x1b\[2J`)

	term.resize(8, 2)
	term.press("q")
	term.resize(200, 50)
	term.await(`^─{200}$`, `\A(.*\n){49}.*ctrl\+c stop`, `● slow`)

	term.press("C-c")
	term.await(`interrupted in the build phase`, `^exit 130$`, `^restored$`)
	if got := term.run("display-message", "-p", "#{alternate_on} #{cursor_flag}"); got != "0 1\n" {
		t.Errorf("alternate screen and cursor: %q", got)
	}
}

func TestTellingAWorker(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": `
agents: {slow: {command: exec sleep 3600}}
workers:
  - {id: one, agent: slow, goal: Wait, allowed_artifacts: a, review: none}
  - {id: two, agent: slow, goal: Wait, allowed_artifacts: b, review: none, depends_on: one}
  - {id: script, run: touch c, allowed_artifacts: c, depends_on: one}
`})
	term := newTerminal(t, r)
	term.press(`orch phase run; echo "exit $?"`, "Enter")
	term.await(`› ● one +running`, `t/T tell one/all`)
	term.press("t", "no globals")
	term.await(`^Tell one: no globals`)
	term.press("Enter")
	term.await(`^Told +\(delivered\) no globals`)
	term.press("T", "use tabs", "Enter", "j")
	term.await(`› · two`, `^Told +\(not delivered yet\) use tabs`)
	term.press("G", "t")
	term.await(`script runs a command`)
	term.press("C-c")
	term.await(`two +not delivered yet +use tabs`)
}

func TestWatchingManyWorkers(t *testing.T) {
	t.Parallel()
	var plan strings.Builder
	plan.WriteString("workers:\n")
	for i := range 199 {
		fmt.Fprintf(&plan, "  - {id: w%03d, run: 'true', allowed_artifacts: [f%[1]d], depends_on: [gate]}\n", i)
	}
	plan.WriteString("  - {id: gate, run: exec sleep 3600, allowed_artifacts: [gate], approval: true}\n")
	r := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": plan.String()})
	r.Orch(4, "phase", "run")

	term := newTerminal(t, r)
	term.press(`orch status --watch; echo "exit $?"`, "Enter")
	term.await(`0/200 passed, 1 blocked`, `WORKER.*\n› \? gate +blocked`, `1-14 of 200`, `a approve`)
	term.press("G")
	term.await(`› · w198 +planned +after gate`, `197-200 of 200`)
	term.press("a")
	term.await(`Approve gate\?`)
	term.press("y")
	term.await("Go on with `orch phase run`")

	driver := r.Command(orchtest.Binary(t, "orch"), "phase", "run")
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	term.await(`● gate +running`)
	r.Orch(0, "abort")
	_ = driver.Wait()
	term.await(`aborted in the build phase`, `^exit 0$`)
}

func TestReviewInATerminal(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, orchtest.Files{"a.go": "package a\n\nconst limit = 10\n"})
	r.Git("switch", "--quiet", "--create", "work")
	r.Commit("Raise", orchtest.Files{"a.go": "package a\n\nconst limit = 25\n"})
	term := newTerminal(t, r)
	term.press(`PAGER='cat >coloured' orch review work; NO_COLOR=1 PAGER='cat >plain' orch review work; PAGER=gone orch review work; echo "exit $?"`, "Enter")
	term.await(`the pager "gone" did not start`, `^exit 2$`)
	if got := r.Read("coloured"); !strings.Contains(got, "\x1b[32;7m25\x1b[m") || !strings.Contains(got, "\x1b[35mpackage") {
		t.Errorf("no changed word or no syntax colour in %q", got)
	}
	if got := r.Read("plain"); strings.Contains(got, "\x1b") || !strings.Contains(got, "+const limit = 25") {
		t.Errorf("with NO_COLOR: %q", got)
	}
}
