// Package orchtest gives tests a machine of their own: real git, the real orch
// binary, and nothing of the developer's configuration or agents.
package orchtest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// scratch holds the test process's HOME and PATH; hostEnv is what they replaced.
var (
	scratch string
	hostEnv = os.Environ()
)

// Main is the TestMain of every package whose tests run git or orch.
func Main(m *testing.M) {
	if err := isolate(); err != nil {
		fmt.Fprintln(os.Stderr, "orchtest:", err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func isolate() (err error) {
	if scratch, err = os.MkdirTemp("", "orchtest"); err != nil {
		return err
	}
	if err := linkPrograms(binDir()); err != nil {
		return err
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output() //nolint:noctx // no test has started yet
	if err != nil {
		return fmt.Errorf("find the build cache: %w", err)
	}
	for _, pair := range hostEnv {
		if name, _, _ := strings.Cut(pair, "="); name != "TMPDIR" && !strings.HasPrefix(name, "ORCH_TEST_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	err = errors.Join(err, os.Setenv("GOCACHE", strings.TrimSpace(string(goCache))))
	home := filepath.Join(scratch, "home")
	for _, pair := range Env(home) {
		name, value, _ := strings.Cut(pair, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return errors.Join(err, WriteHome(home))
}

// Env is the whole environment of a user who lives in home.
func Env(home string) []string {
	return []string{
		"HOME=" + home,
		"PATH=" + binDir(),
		"TMPDIR=" + os.TempDir(),
		"LANG=C.UTF-8",
		"GIT_CONFIG_NOSYSTEM=1",
		"GOCACHE=" + os.Getenv("GOCACHE"),
		"GOTOOLCHAIN=local",
		"GOPROXY=off",
	}
}

// WriteHome makes a home directory that holds a git identity.
func WriteHome(home string) error {
	// Maintenance goes on in the background, where its lock would be taken for orch's litter.
	const config = "[user]\n\tname = Test\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n[maintenance]\n\tauto = false\n"
	if err := os.MkdirAll(home, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o644)
}

func binDir() string { return filepath.Join(scratch, "bin") }

// linkPrograms fills dir with the system's utilities, less the programs that
// tests must bring themselves.
func linkPrograms(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	var programs []string
	for _, name := range []string{"git", "go", "gofmt", "bwrap"} {
		if path, err := exec.LookPath(name); err == nil {
			programs = append(programs, path)
		}
	}
	for _, pattern := range []string{"/usr/bin/*", "/bin/*"} {
		matches, _ := filepath.Glob(pattern)
		programs = append(programs, matches...)
	}
	hidden := []string{"claude", "codex", "gemini", "gh", "orch", "orch-temporal"}
	for _, path := range programs {
		name := filepath.Base(path)
		if slices.Contains(hidden, name) {
			continue
		}
		if err := os.Symlink(path, filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Root is the root of orch's source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

var builds sync.Map // command name → func() error

// Binary builds ./cmd/NAME once, puts it on PATH and returns its path.
func Binary(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(binDir(), name)
	build, _ := builds.LoadOrStore(name, sync.OnceValue(func() error {
		// `make test` builds once for all packages.
		if dir := os.Getenv("ORCH_TEST_BIN"); dir != "" {
			return os.Symlink(filepath.Join(dir, name), path)
		}
		cmd := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+name)
		cmd.Dir, cmd.Env = Root(), hostEnv
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", name, err, out)
		}
		return nil
	}))
	if err := build.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return path
}
