package fspath_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/orch/orch/internal/fspath"
)

func TestBelowComparesWholeNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dir, path, relative string
		ok                  bool
	}{{"/a", "/a/b/c", "b/c", true}, {"/a/", "/a", "", true}, {"/", "/a", "a", true}, {"/a", "/ab", "", false}} {
		if relative, ok := fspath.Below(c.dir, c.path); ok != c.ok || ok && relative != c.relative {
			t.Errorf("%s in %s: got %q, %t", c.path, c.dir, relative, ok)
		}
	}
}

func TestPhysicalFollowsALinkAboveWhatIsMissing(t *testing.T) {
	t.Parallel()
	target, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	if got, want := fspath.Physical(link+"/no/such"), fspath.Physical(target)+"/no/such"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
