package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestFollowerHandsOverLinesAsTheyComeAndOnlyOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report")
	lines := make(chan string, 10)
	finish := (&follower{path: path, line: func(line string) { lines <- line }, warn: func(warning string) { lines <- warning }}).start()

	huge := strings.Repeat("x", maxLine+1) + "\n"
	for _, step := range []struct {
		mode        int
		write, want string
	}{
		{os.O_APPEND, "one\ntw", "one\n"},
		{os.O_APPEND, "o\n", "two\n"},
		{os.O_TRUNC, "written over, and longer\n", "written over, and longer\n"},
		{os.O_APPEND, huge, "a line of 1048578 bytes in ORCH_REPORT was ignored: the limit is 1048576"},
		{os.O_APPEND, "after\nno newline", "after\n"},
	} {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|step.mode, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = file.WriteString(step.write)
		_ = file.Close()
		if got := <-lines; got != step.want {
			t.Fatalf("got %q, want %q", got, step.want)
		}
	}
	finish()
	close(lines)
	if rest := []string{<-lines, <-lines}; !slices.Equal(rest, []string{"no newline", ""}) {
		t.Errorf("at the end: %q", rest)
	}
}

func TestFollowerIgnoresAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	(&follower{path: path, line: func(line string) { t.Errorf("read %q", line) }}).start()()
}
