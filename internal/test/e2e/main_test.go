package e2e_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

const (
	exitRefused  = 1
	exitUsage    = 2
	exitDegraded = 3
	exitWaiting  = 4
)

// hold is a command with which a worker says that it has started, and waits
// until the test lets it go on.
const hold = `echo >~/started; until test -e ~/go-on; do sleep 0.02; done`

// project is a repository and its user. Its workers leave signs for the test
// in $HOME, which is the project's own, and which its user lets them write.
type project struct {
	*orchtest.Repo
	t testing.TB
}

func newProject(t testing.TB, files orchtest.Files, initFlags ...string) *project {
	t.Helper()
	orchtest.Binary(t, "orch")
	p := &project{Repo: orchtest.NewRepo(t, files, initFlags...), t: t}
	p.In(p.Home).Write(orchtest.Files{".config/orch/config.yaml": "writable: ~/\n"})
	p.Env = append(p.Env, "GOPATH="+p.beside("gopath")) // ~/go is a sign
	return p
}

func (p *project) in(dir string) *project { return &project{Repo: p.In(dir), t: p.t} }

// beside is a path next to the repository.
func (p *project) beside(name string) string { return filepath.Join(filepath.Dir(p.Home), name) }

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// sh runs a script, which must succeed, and returns its output less the last newline.
func (p *project) sh(script string) string {
	p.t.Helper()
	return strings.TrimSuffix(p.shExits(0, script).Stdout, "\n")
}

func (p *project) shExits(want int, script string) orchtest.Exit {
	p.t.Helper()
	exit := p.Run("sh", "-ec", script)
	if exit.Code != want {
		p.t.Fatalf("%s: exit %d, want %d\n%s%s", script, exit.Code, want, exit.Stderr, exit.Stdout)
	}
	return exit
}

// says runs orch, which must exit with the given code, and returns all that it printed.
func (p *project) says(want int, args ...string) string {
	p.t.Helper()
	exit := p.Orch(want, args...)
	return exit.Stderr + exit.Stdout
}

// provide puts a program first on the PATH of scripts and of orch.
func (p *project) provide(name, program string) {
	bin := p.beside("bin")
	p.must(os.MkdirAll(bin, 0o755))
	p.must(os.Symlink(program, filepath.Join(bin, name)))
	p.Env = append(p.Env, "PATH="+bin+":"+os.Getenv("PATH"))
}

func (p *project) tree() string { return p.Git("rev-parse", "main^{tree}") }

func (p *project) status() (status report.Status) {
	p.t.Helper()
	p.must(json.Unmarshal([]byte(p.Orch(0, "status", "--json").Stdout), &status))
	return status
}

// journal is the path of the only run's journal, or "" if there is none yet.
func (p *project) journal() string {
	paths, _ := filepath.Glob(filepath.Join(p.Dir, ".git", "orch", "runs", "*", "journal.jsonl"))
	if len(paths) == 0 {
		return ""
	}
	return paths[0]
}

// sign returns what workers have written to $HOME/name.
func (p *project) sign(name string) string {
	content, _ := os.ReadFile(filepath.Join(p.Home, name))
	return string(content)
}

// letGo ends every hold.
func (p *project) letGo() {
	p.must(os.WriteFile(filepath.Join(p.Home, "go-on"), nil, 0o644))
}

func (p *project) awaitSign(name string) {
	p.t.Helper()
	if !eventually(func() bool { return p.sign(name) != "" }) {
		p.t.Fatalf("no worker wrote $HOME/%s", name)
	}
}

func (p *project) wantSound() {
	p.t.Helper()
	if exit := p.Run("git", "fsck", "--strict", "--no-dangling"); exit.Code != 0 || exit.Stdout+exit.Stderr != "" {
		p.t.Errorf("git fsck: exit %d\n%s%s", exit.Code, exit.Stderr, exit.Stdout)
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// background is an orch that runs in a process group of its own, as a shell starts it.
type background struct {
	*exec.Cmd
	t      testing.TB
	output bytes.Buffer
	done   chan struct{}
}

// start starts orch. If stdout is nil, that is kept together with stderr.
func (p *project) start(stdout *os.File, args ...string) *background {
	p.t.Helper()
	b := &background{Cmd: p.Command(orchtest.Binary(p.t, "orch"), args...), t: p.t, done: make(chan struct{})}
	b.Stdout, b.Stderr, b.SysProcAttr = &b.output, &b.output, &syscall.SysProcAttr{Setpgid: true}
	if stdout != nil {
		b.Stdout = stdout
	}
	p.must(b.Start())
	go func() {
		defer close(b.done)
		_ = b.Wait()
	}()
	return b
}

func (b *background) ended() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

func (b *background) signal(signal syscall.Signal) { _ = b.Process.Signal(signal) }

func (b *background) signalGroup(signal syscall.Signal) {
	if !b.ended() {
		_ = syscall.Kill(-b.Process.Pid, signal)
	}
}

// exits waits for orch to end with the given code, which is -1 if a signal
// ended it, and returns its output.
func (b *background) exits(want int) string {
	b.t.Helper()
	<-b.done
	if got := b.ProcessState.ExitCode(); got != want {
		b.t.Fatalf("orch %s: exit %d, want %d\n%s", strings.Join(b.Args[1:], " "), got, want, &b.output)
	}
	return b.output.String()
}

func wantContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	flowing := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(flowing, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
