package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/fspath"
)

func TestSeatbeltProfileEndsWithTheInnermostRule(t *testing.T) {
	t.Parallel()
	b := Box{gitDir: "/u/r/.git", policy: policy{"/u": false, "/u/r": false, `/u/"w"`: true, "/u/r/.git/refs": true, "/u/r/.git/refs/tags": false, "/tmp": true}}
	want := []string{
		"-D", "P0=/u", "-D", `P1=/u/"w"`, "-D", "P2=/u/r/.git/refs", "-D", "P3=/u/r/.git/refs/tags", "-D", "P4=/u/r/.git/packed-refs",
		"-p", `(version 1)
(allow default)
(deny file-write* (subpath (param "P0")))
(allow file-write* (subpath (param "P1")))
(allow file-write* (subpath (param "P2")))
(deny file-write* (subpath (param "P3")))
(allow file-write* (prefix (param "P4")))`, "--",
	}
	if got := seatbeltArgs(b); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAdvice(t *testing.T) {
	home := fspath.Physical(t.TempDir())
	t.Setenv("HOME", home)
	for _, dir := range []string{"repo/.git", ".tool", ".cache"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	box := Box{sandbox: Sandbox{Name: "any"}, shared: []string{home + "/repo"}, policy: policy{home: false, home + "/.cache": true}}
	for _, test := range []struct {
		output string
		failed bool
		want   string
	}{
		{"/bin/sh: 1: cannot create ~/.tool/x: Read-only file system", false, "`writable: [~/.tool]`"},
		{"EACCES: permission denied, mkdir '~/my tool/a/b'", true, "`writable: [\"~/my tool\"]`"},
		{"java.nio.file.AccessDeniedException: ~/.toolrc", true, "`writable: [~/.toolrc]` to the plan or .orch/config.yaml (if it is a file"},
		{"error: could not lock config file ~/repo/.git/config: Permission denied", true, "shared with you"},
		{"error: could not lock config file ~/repo/.git/config: Permission denied", false, ""},
		{"~/.tool/bin: cannot open ~/.cache/x: Permission denied", true, ""},
		{"~/.tool/x: No such file or directory", true, ""},
		{`sudo: The "no new privileges" flag is set`, true, "`sandbox: off`"},
	} {
		var denials Denials
		for chunk := range slices.Chunk(fmt.Appendf(nil, "before\n%s\nafter\n", strings.ReplaceAll(test.output, "~", home)), 7) {
			_, _ = denials.Write(chunk)
		}
		if got := strings.Join(denials.Advice(box, test.failed), "\n"); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("for %q, got %q, want %q", test.output, got, test.want)
		}
	}
}
