package main_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

// TestScript runs testdata/script/AREA/NAME.txtar as TestScript/AREA/NAME.
func TestScript(t *testing.T) {
	t.Parallel()
	orchtest.Binary(t, "orch")
	areas, err := filepath.Glob(filepath.Join(orchtest.Root(), "testdata", "script", "*"))
	if err != nil || len(areas) == 0 {
		t.Fatalf("no scripts found: %v", err)
	}
	for _, dir := range areas {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:   dir,
				Setup: func(env *testscript.Env) error { return setUpScript(env, t.TempDir()) },
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"await": await,
					"exits": exits,
					"repo":  repo,
				},
			})
		})
	}
}

// setUpScript keeps the repository and the home directory in user, and links to
// them. Landlock would let no worker add a file to $WORK if that held them.
func setUpScript(env *testscript.Env, user string) error {
	for _, name := range []string{"repo", "home"} {
		link, moved := filepath.Join(env.WorkDir, name), filepath.Join(user, name)
		if err := errors.Join(os.MkdirAll(link, 0o755), os.Rename(link, moved), os.Symlink(moved, link)); err != nil {
			return err
		}
	}
	// From the repository, ../NAME is the script's file too.
	files, err := os.ReadDir(env.WorkDir)
	for _, file := range files {
		if file.Type()&os.ModeSymlink == 0 {
			err = errors.Join(err, os.Symlink(filepath.Join(env.WorkDir, file.Name()), filepath.Join(user, file.Name())))
		}
	}
	home := filepath.Join(user, "home")
	env.Vars = append(env.Vars, orchtest.Env(home)...)
	return errors.Join(err, orchtest.WriteHome(home))
}

// repo commits the script's repo/ directory to a new repository, and enters it.
func repo(ts *testscript.TestScript, _ bool, initFlags []string) {
	dir, err := filepath.EvalSymlinks(filepath.Join(ts.Getenv("WORK"), "repo"))
	ts.Check(err)
	ts.Check(ts.Chdir(dir))
	ts.Check(ts.Exec("git", append([]string{"init", "--quiet"}, initFlags...)...))
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--allow-empty", "--message=Start"))
}

// exits CODE PROGRAM ARG... runs a program and checks its exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit %d, want %d", got, want)
	}
}

// await FILE [TEXT] waits for a background program to write a file, or TEXT into it.
func await(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.Join(args[1:], " ")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if content, err := os.ReadFile(ts.MkAbs(args[0])); err == nil && strings.Contains(string(content), text) {
			return
		}
	}
	ts.Fatalf("%s never came to hold %q", args[0], text)
}
