package orchtest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Files maps slash-separated paths to their content.
type Files map[string]string

// Repo is a real repository on branch main, whose user has a home of their own.
type Repo struct {
	Dir  string
	Home string
	Env  []string

	t testing.TB
}

// NewRepo makes a repository whose first commit holds files.
func NewRepo(t testing.TB, files Files, initFlags ...string) *Repo {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &Repo{Dir: filepath.Join(root, "repo"), Home: filepath.Join(root, "home"), t: t}
	r.Env = Env(r.Home)
	r.must(WriteHome(r.Home))
	r.must(os.Mkdir(r.Dir, 0o755))
	r.Git(append([]string{"init", "--quiet"}, initFlags...)...)
	r.Commit("Start", files)
	return r
}

// In returns the same user, working in dir.
func (r *Repo) In(dir string) *Repo {
	moved := *r
	moved.Dir = dir
	return &moved
}

// Write writes files into the work tree.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	defer holdForks()()
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		r.must(os.MkdirAll(filepath.Dir(path), 0o755))
		r.must(os.WriteFile(path, []byte(content), 0o644))
	}
}

// Read returns a file of the work tree.
func (r *Repo) Read(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, name))
	r.must(err)
	return string(content)
}

// Commit writes files, commits the whole work tree and returns the commit's id.
func (r *Repo) Commit(message string, files Files) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Git runs git, which must succeed, and returns its output less the last newline.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	exit := r.Run("git", args...)
	if exit.Code != 0 {
		r.t.Fatalf("git %s: exit %d\n%s", strings.Join(args, " "), exit.Code, exit.Stderr)
	}
	return strings.TrimSuffix(exit.Stdout, "\n")
}

// Exit is how a program ended.
type Exit struct {
	Code           int
	Stdout, Stderr string
}

// Orch runs the real binary, which must exit with the given code.
func (r *Repo) Orch(want int, args ...string) Exit {
	r.t.Helper()
	exit := r.Run(Binary(r.t, "orch"), args...)
	if exit.Code != want {
		r.t.Fatalf("orch %s: exit %d, want %d\n%s%s", strings.Join(args, " "), exit.Code, want, exit.Stderr, exit.Stdout)
	}
	return exit
}

// Run runs a program in the repository, and lets it fail.
func (r *Repo) Run(program string, args ...string) Exit {
	r.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := r.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		r.t.Fatal(err)
	}
	return Exit{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// Command prepares a program to run in the repository. It ends with the test.
func (r *Repo) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), program, args...)
	cmd.Dir, cmd.Env = r.Dir, r.Env
	return cmd
}

func (r *Repo) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// WriteScript puts an executable shell script at name, in place of what is there.
func (r *Repo) WriteScript(name, script string) {
	r.t.Helper()
	path := filepath.Join(r.Dir, name)
	r.must(os.RemoveAll(path)) // it may be a link to a real program
	r.Write(Files{name: "#!/bin/sh\n" + script + "\n"})
	r.must(os.Chmod(path, 0o755))
}

// holdForks keeps a child of another test from inheriting what is opened
// meanwhile: a file that it holds cannot be run, nor a socket bound again.
func holdForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}
