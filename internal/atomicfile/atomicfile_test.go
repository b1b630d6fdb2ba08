package atomicfile_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/orch/orch/internal/atomicfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAReaderKeepsTheOldFile(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	for name, c := range map[string]struct {
		write func(string, []byte, fs.FileMode) error
		mode  fs.FileMode
	}{
		"Write":        {atomicfile.Write, 0o750},
		"WriteDurably": {atomicfile.WriteDurably, 0o750},
		"WriteExactly": {atomicfile.WriteExactly, 0o755},
	} {
		path := filepath.Join(t.TempDir(), "file")
		must(t, os.WriteFile(path, []byte("old"), 0o600))
		reader, err := os.Open(path)
		must(t, err)

		must(t, c.write(path, []byte("new"), 0o755))

		before, _ := io.ReadAll(reader)
		must(t, reader.Close())
		after, _ := os.ReadFile(path)
		info, err := os.Stat(path)
		must(t, err)
		if string(before) != "old" || string(after) != "new" || info.Mode() != c.mode {
			t.Errorf("%s: the reader got %q; the file holds %q, with mode %v", name, before, after, info.Mode())
		}
	}
}

func TestAFailureLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	taken := filepath.Join(dir, "directory")
	must(t, os.Mkdir(taken, 0o755))

	if atomicfile.Write(taken, nil, 0o644) == nil || atomicfile.Symlink("target", taken) == nil {
		t.Error("a directory was replaced")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("found %v", entries)
	}
}
