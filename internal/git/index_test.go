package git_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/orchtest"
)

func TestParseIndexAgreesWithGit(t *testing.T) {
	t.Parallel()
	for format, idSize := range map[string]int{"sha1": 20, "sha256": 32} {
		r := orchtest.NewRepo(t, orchtest.Files{"a.b": "", "a/b": "", "a/c/d": "", "a0": "", "new\nline é": ""}, "--object-format="+format)
		long := "a/" + strings.Repeat("long/", 1000) + "name"
		r.Git("update-index", "--add", "--cacheinfo", "160000,"+r.Git("rev-parse", "HEAD")+","+long)
		r.Git("update-index", "--skip-worktree", "a/b")
		data := r.Read(".git/index")
		index, err := git.ParseIndex(data, idSize)
		if err != nil {
			t.Fatal(err)
		}

		var listing, children string
		for i := range index.Len() {
			e := index.Entry(i)
			listing += fmt.Sprintf("%s %o %s 0\t%s\x00", map[bool]string{false: "H", true: "S"}[e.SkipWorktree], e.Mode, e.ID(), e.Path)
		}
		if want := r.Git("ls-files", "-z", "-t", "--stage"); listing != want {
			t.Errorf("got %q\nwant %q", listing, want)
		}
		index.Children("a", func(name string, _ int, isDir bool) { children += fmt.Sprint(name, ":", isDir, " ") })
		if children != "b:false c:true long:true " {
			t.Errorf("children: %s", children)
		}
		for cut := range strings.Index(data, "line é") {
			if _, err := git.ParseIndex(data[:cut], idSize); err == nil {
				t.Fatalf("read an index that ends after %d bytes", cut)
			}
		}
	}
}
