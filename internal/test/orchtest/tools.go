package orchtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need returns the path of a program beyond Go, git and make: the pinned copy
// that `make tools` installs, or else a system utility. Without one, the test
// is left out.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := findTool(program)
	if err != nil {
		LeaveOut(t, "needs "+program)
	}
	return path
}

func findTool(program string) (string, error) {
	tools := os.Getenv("ORCH_TEST_TOOLS")
	if tools == "" {
		tools = filepath.Join(Root(), ".tools")
	}
	if path, err := exec.LookPath(filepath.Join(tools, "bin", program)); err == nil {
		return path, nil
	}
	return exec.LookPath(program)
}

// LeaveOut skips the test and has `make test` name it. Under ORCH_TEST_ALL,
// which CI sets, it fails instead.
func LeaveOut(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("ORCH_TEST_ALL") != "" {
		t.Fatalf("no test may be left out, but this one %s", why)
	}
	if err := recordLeftOut(t.Name(), why); err != nil {
		t.Fatal(err)
	}
	t.Skip(why)
}

func recordLeftOut(test, why string) error {
	path := os.Getenv("ORCH_TEST_LEFT_OUT")
	if path == "" {
		return nil
	}
	list, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer list.Close()
	_, err = fmt.Fprintf(list, "  %s: %s\n", test, why)
	return err
}
