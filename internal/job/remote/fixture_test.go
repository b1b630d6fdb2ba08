package remote_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func contains(t testing.TB, what, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", what, want, got)
		}
	}
}

// server is a `temporal server start-dev`, which ends with the test process at the latest.
type server struct {
	program, address string
	flags            []string
	stop             func()
}

func newServer(t testing.TB, flags ...string) *server {
	t.Helper()
	s := &server{program: orchtest.Need(t, "temporal"), address: orchtest.Address(t), flags: flags}
	s.start(t)
	return s
}

func (s *server) start(t testing.TB) {
	t.Helper()
	_, port, _ := net.SplitHostPort(s.address)
	args := append([]string{
		s.program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
	}, s.flags...)
	ctx, cancel := context.WithCancel(context.Background()) // the shared server outlives the test that starts it
	output, ended := proc.NewTail(8<<10), make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = proc.Run(ctx, proc.Command{Args: args, Env: append(os.Environ(), "TEMPORAL_VERSION_CHECK_DISABLED=1"), Stdout: output, Stderr: output})
	}()
	s.stop = func() {
		cancel()
		<-ended
	}
	await(t, "the Temporal server", func() bool {
		select {
		case <-ended:
			t.Fatalf("the Temporal server ended:\n%s", output)
		default:
		}
		return strings.Contains(output.String(), "Metrics:")
	})
}

var shared struct {
	sync.Mutex
	*server
}

func sharedServer(t testing.TB) *server {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		shared.server = newServer(t)
	}
	return shared.server
}

// team is a coordinator's repository, its origin, and a task queue of its own.
type team struct {
	*orchtest.Repo
	t      testing.TB
	server *server
	origin *orchtest.Repo
	remote plan.Remote
	// signs is a directory in which jobs and their test leave each other files.
	signs string
}

var queues atomic.Int64

func newTeam(t testing.TB, s *server, files orchtest.Files) *team {
	t.Helper()
	orchtest.Binary(t, "orch")
	orchtest.Binary(t, "orch-temporal")
	repo := orchtest.NewRepo(t, files)
	m := &team{Repo: repo, t: t, server: s, origin: repo.In(filepath.Join(t.TempDir(), "origin.git")), signs: t.TempDir()}
	m.remote = plan.Remote{Address: s.address, TaskQueue: fmt.Sprint("queue-", queues.Add(1)), Git: "origin"}
	repo.Env = append(repo.Env, "SIGNS="+m.signs)
	repo.Git("clone", "--quiet", "--bare", ".", m.origin.Dir)
	repo.Git("remote", "add", "origin", m.origin.Dir)
	return m
}

// plan writes orch.yaml, with the team's `remote` before the given text.
func (m *team) plan(text string) {
	remote, err := json.Marshal(m.remote)
	must(m.t, err)
	m.Write(orchtest.Files{"orch.yaml": fmt.Sprintf("remote: %s\n%s", remote, text)})
}

// process is a program in the background.
type process struct {
	*exec.Cmd
	output *proc.Tail
	ended  chan struct{}
}

func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, output: proc.NewTail(64 << 10), ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.output, p.output, time.Second
	must(t, cmd.Start())
	go func() {
		defer close(p.ended)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("%s:\n%s", strings.Join(cmd.Args, " "), p.output)
		}
	})
	return p
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.ended
}

func (p *process) exits(t testing.TB, want int) {
	t.Helper()
	await(t, "the end of "+p.Args[0], p.hasEnded)
	if p.ProcessState.ExitCode() != want {
		t.Fatalf("%s: %s, want exit %d", strings.Join(p.Args, " "), p.ProcessState, want)
	}
}

func (p *process) says(t testing.TB, text string) {
	t.Helper()
	await(t, strconv.Quote(text), func() bool { return p.hasEnded() || strings.Contains(p.output.String(), text) })
	if !strings.Contains(p.output.String(), text) {
		t.Fatalf("%s ended without saying %q", p.Args[0], text)
	}
}

func (m *team) startRun() *process {
	return start(m.t, m.Command(orchtest.Binary(m.t, "orch"), "phase", "run"))
}

// machine is a worker in a clone and a home of its own.
type machine struct {
	*process
	clone *orchtest.Repo
	flags []string
}

// addMachine starts a machine whose jobs find its name in $MACHINE.
func (m *team) addMachine(name string, slots int, env ...string) *machine {
	m.t.Helper()
	home := m.t.TempDir()
	must(m.t, orchtest.WriteHome(home))
	clone := m.In(filepath.Join(home, "clone"))
	clone.Env = append(append(orchtest.Env(home), "SIGNS="+m.signs, "MACHINE="+name), env...)
	m.Git("clone", "--quiet", "--no-local", m.origin.Dir, clone.Dir)
	added := &machine{clone: clone, flags: []string{
		"worker", "--address", m.remote.Address, "--task-queue", m.remote.TaskQueue, "--slots", strconv.Itoa(slots), "--name", name,
	}}
	added.start(m.t)
	return added
}

func (w *machine) start(t testing.TB) {
	t.Helper()
	w.process = start(t, w.clone.Command(orchtest.Binary(t, "orch-temporal"), w.flags...))
	w.says(t, "serving")
}

// sign returns what jobs have written to $SIGNS/name.
func (m *team) sign(name string) string {
	content, _ := os.ReadFile(filepath.Join(m.signs, name))
	return string(content)
}

func (m *team) awaitSign(name string) {
	m.t.Helper()
	await(m.t, "the sign "+name, func() bool { return m.sign(name) != "" })
}

func (m *team) letGo() {
	must(m.t, os.WriteFile(filepath.Join(m.signs, "go"), []byte("given\n"), 0o644))
}

func (m *team) wantSign(name, want string) {
	m.t.Helper()
	if got := m.sign(name); got != want {
		m.t.Errorf("the sign %s is %q, want %q", name, got, want)
	}
}

// untilGo is a command that waits for the sign "go".
const untilGo = `until test -e "$SIGNS/go"; do sleep 0.2; done`

func (m *team) status() (status report.Status) {
	m.t.Helper()
	must(m.t, json.Unmarshal([]byte(m.Orch(0, "status", "--json").Stdout), &status))
	return status
}

// wantLandedOnce checks that main has one task commit of each worker, and no other.
func (m *team) wantLandedOnce(workers ...string) {
	m.t.Helper()
	got := strings.Fields(m.Git("log", "--no-merges", "--format=%(trailers:key=Orch-Worker,valueonly)", "main"))
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(workers))) {
		m.t.Errorf("main has task commits of %v, want %v", got, workers)
	}
	m.wantCleanOrigin()
}

func (m *team) wantCleanOrigin() {
	m.t.Helper()
	if refs := m.origin.Git("for-each-ref", "--format=%(refname)"); refs != "refs/heads/main" {
		m.t.Errorf("the git remote holds:\n%s", refs)
	}
}
